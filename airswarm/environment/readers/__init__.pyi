from .options import ReadOptions as ReadOptions
from .options import read_options as read_options
from .points import read_points as read_points
from .points import read_table as read_table
from .readings import Reading as Reading
from .readings import read_readings as read_readings

"""What runs, maps and experiments leave behind: summaries, tables and fields, and their folders."""

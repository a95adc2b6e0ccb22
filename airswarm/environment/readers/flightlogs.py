"""Tracks in formats of their own: GPX, PX4's ULog, and ArduPilot's DataFlash and telemetry logs."""

import contextlib
import io
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa

from airswarm.environment.readers.log import Log
from airswarm.environment.readers.sheet import Sheet
from airswarm.errors import InputError

Reader = Callable[[bytes, str, str, Log], Sheet]
_GPS_EPOCH_S, _WEEK_S = 315_964_800, 604_800
_LEAP_S = 18  # GPS time has been this far ahead of UTC since 2017
_FIX_3D = 3


def reader_of(head: bytes, name: Path) -> Reader | None:
    """The reader for a file that starts with `head`, if it is a track."""
    if b"<gpx" in head.replace(b"\0", b""):
        return _gpx
    if head.startswith(b"ULog\x01\x12\x35"):
        return _ulog
    if head.startswith((b"\xa3\x95\x80", b"FMT, 128")):
        return _dataflash
    if name.suffix.lower() == ".tlog":
        return _telemetry
    if name.name.startswith(("DJIFlightRecord", "FLY")) and name.suffix.lower() in (".txt", ".dat") and b"\0" in head:
        return _encrypted
    return None


def _encrypted(data: bytes, file: str, stem: str, log: Log) -> Sheet:
    raise InputError(f"{file} is DJI's encrypted flight record. Export it as CSV, with Airdata or Flight Reader.")


def _gpx(data: bytes, file: str, stem: str, log: Log) -> Sheet:
    points = []
    try:
        for _, element in ElementTree.iterparse(io.BytesIO(data.lstrip())):
            if element.tag.endswith("trkpt"):
                texts = {child.tag.rpartition("}")[2]: child.text for child in element}
                points.append((texts.get("time"), element.get("lat"), element.get("lon"), texts.get("ele")))
                element.clear()
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        # A logger that loses power leaves its tags open, and the points before that are sound.
        if not points or b"</gpx" in data[-200:]:
            raise InputError(f"{file} is not well-formed GPX ({error}). Export it again.") from error
        log.say(file, f"The GPX file is cut short, so only its first {len(points):,} points were read")
    if not any(point[0] for point in points):
        raise InputError(
            f"{file} has no track points with times: it is a route or waypoints. Export the recorded track."
        )
    columns = [pa.array(cells, pa.string()) for cells in zip(*points, strict=True)]
    return Sheet(file, stem, ["time (UTC)", "lat", "lon", "ele"], columns, np.arange(len(points)) + 1)


@contextlib.contextmanager
def _parsing(file: str, kind: str) -> Iterator[None]:
    """The autopilots' libraries print what they skip, and raise anything at all on a damaged log."""
    try:
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            yield
    except (InputError, MemoryError):
        raise
    except ImportError as error:
        raise InputError(f"{file} is {kind}. To read it, install {error.name}: pip install {error.name}") from error
    except Exception as error:
        raise InputError(f"{file} is {kind}, but damaged ({error}). Copy it from the aircraft again.") from error


def _ulog(data: bytes, file: str, stem: str, log: Log) -> Sheet:
    """The estimator's position if it was logged, else the receiver's, on the receiver's clock."""
    with _parsing(file, "a PX4 log"):
        from pyulog import ULog

        wanted = ["vehicle_global_position", "vehicle_gps_position", "sensor_gps", "home_position"]
        topics = {d.name: d.data for d in reversed(ULog(io.BytesIO(data), wanted, True).data_list)}
        if (gps := topics.get("vehicle_gps_position", topics.get("sensor_gps"))) is None:
            raise _no_fix(file)
        fixed = gps["fix_type"] >= _FIX_3D
        if not (timed := fixed & (gps["time_utc_usec"] > 0)).any():
            raise _no_fix(file)
        boot_s = np.median(gps["time_utc_usec"][timed] / 1e6 - gps["timestamp"][timed] / 1e6)
        if (fused := topics.get("vehicle_global_position")) is not None:
            fixes = np.column_stack([fused["timestamp"] / 1e6, fused["lat"], fused["lon"], fused["alt"]])
        elif "latitude_deg" in gps:  # since PX4 1.15
            place = [gps[name] for name in ("latitude_deg", "longitude_deg", "altitude_msl_m")]
            fixes = np.column_stack([gps["timestamp"] / 1e6, *place])[fixed]
        else:
            fixes = np.column_stack([gps["timestamp"] / 1e6, gps["lat"] / 1e7, gps["lon"] / 1e7, gps["alt"] / 1e3])[
                fixed
            ]
        # PX4 starts its log on arming, so the first fix is on the ground if no home is logged.
        home_m = fixes[0, 3]
        if fused is not None and (home := topics.get("home_position")) is not None:
            home_m = home["alt"][(np.searchsorted(home["timestamp"] / 1e6, fixes[:, 0], "right") - 1).clip(0)]
        return _track(file, stem, boot_s, np.column_stack([fixes, fixes[:, 3] - home_m]))


def _dataflash(data: bytes, file: str, stem: str, log: Log) -> Sheet:
    """The estimator's POS if it was logged, else the first receiver's GPS."""
    with _parsing(file, "an ArduPilot log"), _messages(data, ".log" if data[:3] == b"FMT" else ".bin") as messages:
        fused, raw, boots_s = [], [], []
        for message in messages("GPS", "POS"):
            fix = (message.TimeUS / 1e6, message.Lat, message.Lng, message.Alt)
            if message.get_type() == "POS":
                fused.append((*fix, getattr(message, "RelHomeAlt", np.nan)))
            elif message.Status >= _FIX_3D and message.GWk and not getattr(message, "I", 0):
                raw.append((*fix, np.nan))
                boots_s.append(_GPS_EPOCH_S + _WEEK_S * message.GWk + message.GMS / 1e3 - _LEAP_S - fix[0])
        if not raw:
            raise _no_fix(file)
        return _track(file, stem, np.median(boots_s), np.array(fused or raw))


def _telemetry(data: bytes, file: str, stem: str, log: Log) -> Sheet:
    """On the receiver's clock if the aircraft sent it, else on the ground station's."""
    with _parsing(file, "a MAVLink telemetry log"), _messages(data, ".tlog") as messages:
        fixes, vehicles, behind_s = [], [], []
        for message in messages("GLOBAL_POSITION_INT", "SYSTEM_TIME"):
            if message.get_type() == "GLOBAL_POSITION_INT":
                heights = message.alt / 1e3, message.relative_alt / 1e3
                fixes.append((message._timestamp, message.lat / 1e7, message.lon / 1e7, *heights))
                vehicles.append(f"{stem} {message.get_srcSystem()}")
            elif message.time_unix_usec / 1e6 > _GPS_EPOCH_S and message.time_boot_ms:
                behind_s.append(message.time_unix_usec / 1e6 - message._timestamp)
        if not fixes:
            raise _no_fix(file)
        sheet = _track(file, stem, np.median(behind_s or [0.0]), np.array(fixes))
        sheet.names.append("device")
        sheet.columns.append(pa.array(vehicles))
        return sheet


@contextlib.contextmanager
def _messages(data: bytes, suffix: str) -> Iterator[Callable[..., Iterator[Any]]]:
    """pymavlink reads only from a path, and the log may have come from an archive, so it gets a copy."""
    from pymavlink import DFReader, mavutil

    readers = {".bin": DFReader.DFReader_binary, ".log": DFReader.DFReader_text, ".tlog": mavutil.mavlogfile}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        (path := Path(folder, f"flight{suffix}")).write_bytes(data)
        with contextlib.closing(readers[suffix](str(path))) as reader:
            yield lambda *types: iter(lambda: reader.recv_match(type=list(types)), None)


def _track(file: str, stem: str, zero_s: float, fixes: np.ndarray) -> Sheet:
    """`fixes` is (n, 5): seconds after the Unix time `zero_s`, degrees, altitude, and height above take-off."""
    times = pa.array(np.round((zero_s + fixes[:, 0]) * 1e6).astype(np.int64), pa.timestamp("us", "UTC"))
    columns = [times, *(pa.array(column, from_pandas=True) for column in fixes.T[1:])]
    names = ["time (UTC)", "lat", "lon", "altitude MSL", "height above take-off"]
    return Sheet(file, stem, names, columns, np.arange(len(fixes)) + 1)


def _no_fix(file: str) -> InputError:
    return InputError(
        f"{file} holds no satellite fix with a time, so it cannot place readings. Is it the right flight?"
    )

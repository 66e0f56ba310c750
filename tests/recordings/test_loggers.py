"""Made-up samples in the layouts that particular loggers, phones and instruments write."""

import numpy as np
import pytest

from tests.recordings.helpers import EPOCH, RATE, VALUES, read, table

LABVIEW = (
    "LabVIEW Measurement\t\nWriter_Version\t2\nDate\t2024/03/14\nTime\t10:00:00\n***End_of_Header***\t\n\t\n"
    "Channels\t2\t\t\nSamples\t120\t120\t\nDate\t2024/03/14\t2024/03/14\t\nY_Unit_Label\tVolts\tVolts\t\n"
    "X0\t0.0E+0\t0.0E+0\t\nDelta_X\t0.02\t0.02\t\n***End_of_Header***\t\t\t\nX_Value\ta\tb\tComment"
)
CAMPBELL = (
    '"TOA5","Mill","CR1000","1234","Std.32","CPU:m.CR1","5678","Fast"\n"TIMESTAMP","RECORD","a","b"\n'
    '"TS","RN","mV","Deg C"\n"","","Smp","Avg"'
)
ACTIGRAPH = (
    "------------ Data File Created By ActiGraph GT3X+ date format M/d/yyyy at 50 Hz  Filter Normal -----\n"
    "Serial Number: X1\nStart Time 10:00:00\nStart Date 3/14/2024\nCurrent Battery Voltage: 4.1  Mode = 12\n"
    "--------------------------------------------------\na,b"
)
ISO = "{at:%Y-%m-%dT%H:%M:%S.%f}"
# The lines above the data, a row, and the channels' names.
LOGGERS = {
    "Sensor Logger": ("time,seconds_elapsed,a,b", "{ms}000000,{s},{x},{y}", "a|b"),
    "Physics Toolbox": ("# Target Sample Rate: 50 Hz\ntime,a,b,", "{at:%H:%M:%S:%f},{x},{y},", "a|b"),
    "SensorLog": (
        "loggingTime(txt),loggingSample(N),accelerometerTimestamp_sinceReboot(s),a(G),b(G)",
        "{at:%Y-%m-%d %H:%M:%S.%f} +0100,{n},{s},{x},{y}",
        "a(G)|b(G)",
    ),
    "MetaWear": (
        "epoc (ms),timestamp (+0100),elapsed (s),a,b",
        "{ms},{at:%Y-%m-%dT%H.%M.%S.%f},{s},{x},{y}",
        "a|b",
    ),
    "Polar": ("Phone timestamp;sensor timestamp [ns];a;b", ISO + ";5996{since:08}000000;{x};{y}", "a|b"),
    "Shimmer": (
        '"sep=\t"\nS1_TimestampSync_Unix_CAL\ta\tb\t\nms\tm/(s^2)\tno_units\t',
        "{ms:.12E}\t{x}\t{y}\t",
        "a (m/(s^2))|b (no_units)",
    ),
    "Xsens": ("// Update Rate: 50.0Hz\nPacketCounter\tSampleTimeFine\ta\tb", "{n:05}\t\t{x}\t{y}", "a|b"),
    "OpenSignals": (
        '# OpenSignals Text File Format\n# {"00:07": {"sampling rate": 50, "mode": 0}}\n# EndOfHeader',
        "{wraps}\t{x}\t{y}\t",
        "column2|column3",
    ),
    "Empatica": (f"{EPOCH}.000000, {EPOCH}.000000\n50.000000, 50.000000", "{x},{y}", "column1|column2"),
    "ActiGraph": (ACTIGRAPH, "{x},{y}", "a|b"),
    "GENEActiv": (
        "Device Type,GENEActiv\nMeasurement Frequency,50.0 Hz\nStart Time,2024-03-14 10:00:00:000\n\n"
        "Sensor type,MEMS accelerometer x-axis\nUnits,g\nAdditional information,\n",
        "{at:%Y-%m-%d %H:%M:%S:%f},{x},{y}",
        "column2|column3",
    ),
    "Gulf Coast": (";Title, X16, ADXL345\n;SampleRate, 50,Hz\n;Time,a,b", "{s},{x},{y}", "a|b"),
    "LabVIEW": (LABVIEW, "{s}\t{x}\t{y}", "a|b"),
    "Campbell": (CAMPBELL, '"{at:%Y-%m-%d %H:%M:%S.%f}",{n},{x},{y}', "a (mV)|b (Deg C)"),
    "HOBO": (
        '"Plot Title: 1"\n"#","Date Time, GMT-05:00","a, °F","b, %","Stopped"',
        "{n},{at:%m/%d/%y %I:%M:%S.%f %p},{x},{y},",
        "a, °F|b, %",
    ),
    "PicoScope": ("Time,a,b\n(ms),(V),(mV)\n", "{since},{x},{y}", "a (V)|b (mV)"),
    "Keysight": ("x-axis,1,2\nsecond,Volt,Volt", "{s:+E},{x:+.9E},{y:+.9E}", "1 (Volt)|2 (Volt)"),
    "Delsys": ("X[s],a,X[s],b", "{s},{x},{s},{y}", "a|b"),
    "PhysioNet": (
        "'Elapsed time','a','b'\n'hh:mm:ss.mmm','mV','mV'",
        "'0:{s:06.3f}',{x},{y}",
        "a (mV)|b (mV)",
    ),
    "spreadsheet minutes": ("time,a,b", "{at:%M:%S.%f},{x},{y}", "a|b"),
    "Arduino monitor": ("10:00:00.000 -> a,b", "{at:%H:%M:%S.%f} -> {x},{y}", "a|b"),
    "PuTTY": ("=~=~= PuTTY log 2024.03.14 10:00:00 =~=~=\nReady\nmillis,a,b", "{since},{x},{y}", "a|b"),
    "MATLAB Mobile": ("Timestamp,a,b", "{at:%d-%b-%Y %H:%M:%S.%f},{x},{y}", "a|b"),
    "pandas durations": ("time,a,b", "0 days {at:%H:%M:%S.%f},{x},{y}", "a|b"),
    "R": ('"","t","a","b"', '"{n}",{s},{x},{y}', "a|b"),
    "Markdown": ("| time | a | b |\n|---|---:|:--|", "| {s} | {x} | {y} |", "a|b"),
    "ROS": ("%time,field.header.seq,field.header.stamp,a,b", "{ms}000000,{n},{ms}000000,{x},{y}", "a|b"),
    "ends in semicolons": ("", "33,Jogging,{ms},{x},{y};", "column1|column4|column5"),
}


@pytest.mark.parametrize("logger", LOGGERS)
def test_channels_samples_and_rate(tmp_path, logger):
    above, row, channels = LOGGERS[logger]
    found = read(tmp_path, table(above, row, EPOCH))
    assert "|".join(found.recording.channels) == channels
    np.testing.assert_array_equal(found.samples[:, -2:], VALUES.astype(np.float32))
    assert found.recording.rate == RATE
    assert "Skipped" not in found.remarks

"""Decode traces from a broker with nothing of enose's: subscriber.py HOST PORT"""

import hashlib
import json
import struct
import sys
import zlib

import numpy as np
from paho.mqtt import subscribe

parts = {}


def unpack(packed):
    rows, columns, count = struct.unpack_from("<III", packed, 4)
    data = np.frombuffer(zlib.decompress(packed[16:]), np.uint8)
    levels = data[: 8 * count].reshape(8, -1).T.copy().view("<u8").cumsum()
    zigzag = data[8 * count :].reshape(4, -1).T.copy().view("<i4")
    ranks = ((zigzag >> 1) ^ -(zigzag & 1)).cumsum()
    table = levels[ranks].view(np.float64).reshape(columns, rows)
    return table[0], table[1:].T


def on_message(client, userdata, message):
    line, _, data = message.payload.partition(b"\n")
    header = json.loads(line)
    packed = parts.setdefault(header["id"], bytearray(header["size"]))
    packed[header["start"] : header["start"] + len(data)] = data
    if hashlib.sha256(packed).hexdigest() == header["sha256"]:
        time_s, values = unpack(parts.pop(header["id"]))
        print(header["id"], time_s[-1], values.shape, values.max(), flush=True)


subscribe.callback(on_message, "enose/+/trace", qos=1, hostname=sys.argv[1], port=int(sys.argv[2]))

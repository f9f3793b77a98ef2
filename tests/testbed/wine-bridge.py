"""The git.exe and others that windows-python installs. Wine starts a Linux program, but cannot wait for it.

Imports are slow under Wine and tests call this thousands of times, so it uses only what is built into Python.
"""

import _winapi
import os
import sys
import time

READING_INPUT = {"am", "apply", "--stdin", "--batch"}


def linux(text):
    """A word for sh. A path that begins with a drive is spelled as Linux does."""
    if text[:3].upper().replace("\\", "/") in ("C:/", "Z:/"):
        drive = os.environ["WINEPREFIX"] + "/drive_c" if text[0] in "Cc" else ""
        text = drive + text[2:].replace("\\", "/")
    return "'" + text.replace("'", "'\\''") + "'"


def put(name, data):
    with open(f"{folder}/{name}", "wb") as file:
        file.write(data)


def take(name):
    with open(f"{folder}/{name}", "rb") as file:
        data = file.read()
    os.unlink(f"{folder}/{name}")
    return data


os.mkdir(folder := f"{os.environ['TEMP']}/bridge-{os.urandom(8).hex()}")
put("in", sys.stdin.buffer.read() if READING_INPUT.intersection(sys.argv) else b"")
command = " ".join(map(linux, [os.path.splitext(os.path.basename(sys.argv[0]))[0], *sys.argv[1:]]))
script = f"""
export PATH=/usr/bin:/bin HOME={linux(os.environ["USERPROFILE"])}
cd {linux(folder)}
(cd {linux(os.getcwd())} && exec {command}) <in >out 2>err
echo $? >new; rm in run; mv new end
"""
put("run", os.fsencode(script))
_winapi.CreateProcess("Z:/bin/sh", f'sh -c ". {linux(folder)}/run"', None, None, False, 0, None, None, None)
while not os.path.exists(f"{folder}/end"):
    time.sleep(0.002)
sys.stdout.buffer.write(take("out"))
sys.stderr.buffer.write(take("err"))
status = int(take("end"))
os.rmdir(folder)
sys.exit(status)

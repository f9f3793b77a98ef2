"""Messages give the command's whole path where it is not on PATH, so tests run as in an activated environment."""

import os
import sysconfig

os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])

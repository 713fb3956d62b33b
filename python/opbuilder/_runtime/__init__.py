"""What a build runs in the user's interpreter: probes, compiler launchers and checks.

That interpreter may not have OpBuilder, so this package uses the standard library alone, and
nothing of `opbuilder`. A command is `python <MAIN> MODULE ARGUMENT...`.
"""

import os

FOLDER = os.path.dirname(os.path.abspath(__file__))
MAIN = os.path.join(FOLDER, "__main__.py")

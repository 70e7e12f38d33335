"""Set hsiscope up in `.venv` and run it, whichever Python starts this.

python installer/bootstrap.py run [hsiscope's arguments]
python installer/bootstrap.py test [pytest's arguments]
python installer/bootstrap.py bundle
"""

# Even Python 2 can read this file, so that it gets advice instead of a syntax error. The modules
# imported from here keep to Python 3.8, which is the oldest that can install uv.
import os.path
import sys

if __name__ == "__main__":
    if sys.version_info < (3, 8):
        sys.exit("This Python is too old to set hsiscope up. Start this with 3.8 or later.")
    sys.path.insert(0, os.path.dirname(os.path.dirname(os.path.abspath(__file__))))

    from installer.actions import main

    sys.exit(main(sys.argv[1:], usage=__doc__))

"""What a robot can be asked to do, and the client that asks."""

from . import base as base  # registers the built-in skills
from . import calibration as calibration
from . import claw as claw
from . import errands as errands
from . import fetching as fetching
from . import halting as halting
from . import language as language
from . import mapping as mapping
from . import motion as motion
from . import nudging as nudging
from . import picking as picking
from . import policy as policy
from . import sight as sight
from . import teleop as teleop
from . import weeding as weeding

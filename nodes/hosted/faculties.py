"""The parts of every hosted agent. They start in this order, and an earlier one's tool keeps its name."""

from .attachments import Attachments
from .chat_apps import ChatApps
from .delegation import Delegation
from .faculty import Faculty
from .kept_halt import KeptHalt
from .mcp_servers import McpServers
from .messages import Messages
from .office import Office
from .own import OwnWork
from .plan_queue import PlanQueue
from .plans import Plans
from .recollection import Recollection
from .robot import RobotLink
from .schedule import Scheduler
from .sightings import Sightings
from .switch import Switch

FACULTIES: tuple[type[Faculty], ...] = (
    ChatApps,  # first, so that what another part says as it starts can be kept
    KeptHalt,
    Switch,
    Messages,
    Delegation,
    PlanQueue,
    Plans,
    Scheduler,
    Recollection,
    Sightings,
    RobotLink,
    OwnWork,
    Office,
    Attachments,
    McpServers,  # last, since it takes no name that another has
)

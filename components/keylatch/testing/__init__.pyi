from .deployment import Deployment as Deployment
from .running import UNKNOWN as UNKNOWN
from .running import Call as Call
from .running import Resource as Resource
from .running import deploy as deploy

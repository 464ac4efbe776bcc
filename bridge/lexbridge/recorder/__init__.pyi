from .run import record as record
from .settings import SessionSettings as SessionSettings

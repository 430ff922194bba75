"""The library's limits. The service adds its own on bodies, backlogs and streams."""

MAX_TARGETS = 256
MAX_CONTROLS = 64
MAX_NAME_LENGTH = 200
MAX_HORIZON = 10_000
MAX_QUANTILES = 99
MAX_MEMORY_WINDOWS = 1024
MAX_MAGNITUDE = 1e100  # squares of larger values overflow
MIN_TASK_ROWS = 8
MAX_TASK_ROWS = 100_000  # a task closes here whatever `auto_close` says
MAX_TASK_VALUES = 8_000_000  # or here, in rows times columns

"""The stated limits. Input past one is refused before any real work starts."""

MAX_TABLE_BYTES = 1 << 30  # all of a task's tables together
MAX_WORKBOOK_BYTES = 1 << 28  # one workbook, unpacked
MAX_SHEET_CELLS = 20_000_000  # the rectangle from A1 to the last filled row and column
MAX_NESTING = 32  # lists and objects within each other, in JSON
MAX_CELLS = 100_000_000  # rows × columns, and rows × encoded inputs
MAX_TASK_BYTES = 1 << 20
MAX_BRAIN_BYTES = 1 << 26
MAX_COLUMNS = 1024
MAX_CATEGORIES = 256  # values of one input; also actions, buttons or axes of one task
MAX_ITEMS = 128  # of one list
MAX_NAME_LENGTH = 200
MAX_WEIGHTS = 1_000_000
MAX_LAYERS = 64
MAX_RULE_LENGTH = 1000
MAX_RULE_DEPTH = 40
MAX_RULE_TERMS = 2000  # with each derived name written out
MAX_ALWAYS = 256
MAX_MEMORY = 4096  # numbers per character
MAX_ROWS = 10_000  # of a designer's table
MAX_STEPS = 256  # of one input
MAX_EXAMPLES = 100_000  # distinct training rows kept beside a brain
SMALL_TABLE = 100  # Up to this many distinct states were written down, and not recorded.

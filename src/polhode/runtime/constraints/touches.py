"""What a smooth method keeps of the contacts that last."""

from polhode.runtime.core.table import Row


class Touch(Row):
    key: int


class Course(Row):
    count: int

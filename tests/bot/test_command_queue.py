import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from npcbrain.bot import Command, CommandQueue, Order, QueueFullError


def walk(name, timer=5):
    return Command(Order.MOVE, None, (1, 1), timer, name)


def names(queue):
    return [command and command.description for command in queue.slots]


def reports(queue):
    return [(command.description, command.completion) for command in queue.reports()]


def test_a_queue_has_ten_slots_of_seven_fields():
    assert CommandQueue().slots == [None] * 10
    assert " ".join(Command._fields) == "order target place timer description annotation completion"


def test_an_immediate_order_replaces_slot_one_and_the_others_stay():
    queue = CommandQueue(3)
    queue.append(walk("a"))
    queue.append(walk("b"))
    queue.follow(1, 40, False)
    queue.replace(walk("now"))
    assert names(queue) == ["now", "b", None]
    assert reports(queue) == [("a", 40)]


def test_a_full_queue_refuses_an_append_and_keeps_its_commands():
    queue = CommandQueue(2)
    queue.append(walk("a"))
    queue.append(walk("b"))
    with pytest.raises(QueueFullError, match="all 2 slots"):
        queue.append(walk("c"))
    assert names(queue) == ["a", "b"]


def test_a_timer_drops_an_order_with_the_completion_that_it_reached():
    queue = CommandQueue()
    queue.append(walk("slow", timer=2))
    queue.append(walk("never"))
    queue.follow(1, 30, False)
    assert reports(queue) == []
    queue.follow(1, 55, False)
    queue.clear()
    assert reports(queue) == [("slow", 55), ("never", 0)]
    assert queue.current() is None


@pytest.mark.parametrize("slot", [0, -1, 11])
def test_a_slot_outside_the_queue_is_refused(slot):
    with pytest.raises(IndexError):
        CommandQueue().put(slot, walk("a"))


class QueueAgainstAModel(RuleBasedStateMachine):
    """The model is a list of fixed length, in which every command carries its own clock."""

    SIZE = 4
    timers = st.integers(1, 4)

    def __init__(self):
        super().__init__()
        self.queue = CommandQueue(self.SIZE)
        self.model = [None] * self.SIZE
        self.due, self.made, self.running = [], 0, (None, None)

    def make(self, timer):
        self.made += 1
        name = str(self.made)
        return walk(name, timer), {"name": name, "left": timer, "done": 0}

    def leave(self, index):
        if entry := self.model[index]:
            self.due.append((entry["name"], entry["done"]))
        self.model[index] = None

    @rule(timer=timers, slot=st.integers(1, SIZE), immediate=st.booleans())
    def put(self, timer, slot, immediate):
        command, entry = self.make(timer)
        self.queue.replace(command) if immediate else self.queue.put(slot, command)
        index = 0 if immediate else slot - 1
        self.leave(index)
        self.model[index] = entry

    @rule(timer=timers)
    def append(self, timer):
        command, entry = self.make(timer)
        if all(self.model):
            with pytest.raises(QueueFullError):
                self.queue.append(command)
            return
        self.queue.append(command)
        if self.model[-1]:  # the later commands close up a gap
            self.model.remove(None)
            self.model.append(None)
        last = max((index for index, other in enumerate(self.model) if other), default=-1)
        self.model[last + 1] = entry

    @rule()
    def clear(self):
        self.queue.clear()
        for index in range(self.SIZE):
            self.leave(index)

    @rule(done=st.integers(0, 100), ended=st.booleans())
    def run_a_second(self, done, ended):
        while any(self.model) and not self.model[0]:
            self.model = [*self.model[1:], None]
        entry, current = self.model[0], self.queue.current()
        assert (current and current.description) == (entry and entry["name"])
        # The game is told of a command only when `turn` changes.
        name, turn = self.running
        self.running = current and current.description, self.queue.turn
        assert (self.queue.turn != turn) == (self.running[0] != name) or not entry
        self.queue.follow(1, done, ended)
        if entry:
            entry["left"], entry["done"] = entry["left"] - 1, done
            if ended or entry["left"] == 0:
                self.leave(0)
                self.model = [*self.model[1:], None]

    @invariant()
    def the_slots_agree(self):
        slots = [c and (c.description, c.completion) for c in self.queue.slots]
        assert slots == [entry and (entry["name"], entry["done"]) for entry in self.model]
        assert bool(self.queue) == any(self.model)

    @invariant()
    def each_command_is_reported_once(self):
        assert reports(self.queue) == self.due
        self.due = []


TestQueueAgainstAModel = QueueAgainstAModel.TestCase
TestQueueAgainstAModel.settings = settings(max_examples=60, stateful_step_count=40)

"""A remote backend whose state is the file `remote.json`, which the test writes."""

import json

from tck_adapters import Description, Event, ExecutionRecord, Progress


class Remote:
    def describe(self, target):
        return Description(stimulus="command", execution_owner="remote")

    def open(self, setup):
        self.folder = setup.workspace
        (self.folder / "env.json").write_text(json.dumps(setup.env))

    def start(self, request):
        self.record = ExecutionRecord(turn_id=request.turn_id, execution_owner="remote")
        return self.answer("start")

    def cancel(self, turn_id):
        return self.answer("cancel")

    def reconcile(self, record):
        self.record = record
        return self.answer("reconcile")

    def events(self, turn_id, after, wait_s):
        said = [Event(kind="text", text=text) for text in self.state().get("says", [])]
        return Progress(events=said[after:], record=self.record)

    def state(self):
        return json.loads((self.folder / "remote.json").read_text())

    def answer(self, call):
        with (self.folder / "calls").open("a") as calls:
            print(call, self.record.turn_id, file=calls)
        changes = self.state()[call]  # a call that the test left out crashes
        self.record = self.record.model_copy(update={"remote_terminal_state": "unknown", **changes})
        return self.record

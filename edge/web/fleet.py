"""The manager's screens: every unit, and the commands that wait for them."""

from flask import Blueprint, abort, render_template, request

from edge.web.forms import Form
from edge.web.guard import person
from edge.web.orders import Order
from edge.web.site import PAGE_ROWS, checked, page_start, site

screens = Blueprint("fleet", __name__)
_REJECTS = 20


class Withdraw(Order):
    def withdraw(self) -> str:
        if held := site.store.commands.get(checked(self.pressed)):
            runs = filter(None, [held.command.ticket, *held.command.tickets])
            person().must_be_allowed(held.command.action, runs)
        site.lab.fleet.withdraw(self.pressed, self.author())
        return "the command is withdrawn"


class Dismiss(Form):
    def dismiss(self) -> None:
        site.lab.fleet.dismiss(checked(self.pressed))


class Hide(Form):
    def hide(self, unit: str) -> str:
        person().must_be_analyst()
        if self.pressed == "show":
            site.lab.fleet.show(unit)
            return f"{unit} is in the list again"
        site.lab.fleet.hide(unit, deaf_at=site.live_runs.broker.deaf_at)
        return f"{unit} is hidden until it is next heard; its records are kept"


class Update(Order):
    action = "update"


class Rejects(Form):
    def clear(self) -> str:
        """Its button names the newest that was shown, so none is cleared unseen."""
        person().must_be_analyst()
        newest = int(self.pressed[:9]) if self.pressed.isdecimal() else 0
        return f"cleared {site.store.intake.clear_rejects(newest)} messages"


def units() -> str:
    (rejects := Rejects()).carry_out(rejects.clear)
    everything = site.lab.fleet.conditions(deaf_at=site.live_runs.broker.deaf_at)
    hidden, name = "hidden" in request.args, request.args.get("name", "").strip().casefold()
    listed = [c for c in everything if c.hidden == hidden and name in c.unit.casefold()]
    listed.sort(key=lambda condition: not condition.needs_attention)
    skip = page_start()
    return render_template(
        "units.html",
        conditions=listed[skip : skip + PAGE_ROWS],
        total=len(listed),
        troubled=sum(condition.needs_attention for condition in listed),
        hidden=sum(condition.hidden for condition in everything),
        skip=skip,
        set_aside=site.store.intake.rejects(_REJECTS),
        set_aside_total=site.store.intake.count_rejects(),
        rejects=rejects,
    )


@screens.get("/units/<unit>/changes")
def changes(unit: str) -> str:
    site.condition(unit)
    entries, skip = [entry for _, entry in reversed(site.lab.changes(unit))], page_start()
    shown = entries[skip : skip + PAGE_ROWS]
    return render_template("changes.html", unit=unit, entries=shown, total=len(entries), skip=skip)


def command_forms() -> dict[str, Form]:
    """For each screen that lists a unit's waiting commands."""
    withdraw, dismiss = Withdraw(), Dismiss()
    withdraw.carry_out(withdraw.withdraw)
    dismiss.carry_out(dismiss.dismiss)
    return {"withdraw": withdraw, "dismiss": dismiss}


def unit_forms(unit: str) -> dict[str, Form]:
    hide, update = Hide(), Update()
    if hide.sent and site.own_unit:
        abort(404, "only a hub has a list of units")
    hide.carry_out(lambda: hide.hide(unit))
    update.give(unit)
    return command_forms() | {"hide": hide, "update": update}

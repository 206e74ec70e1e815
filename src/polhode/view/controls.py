"""The controls of the panel. Each can be put on a page, and keeps that page up to date.

Users' text reaches a page as a label, which viser shows as plain text, or through `html.escape`.
"""

import html
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Generic, TypeVar

from polhode.view import palette

if TYPE_CHECKING:
    from viser import CommandEvent, GuiApi, GuiEvent, GuiInputHandle

T = TypeVar("T")
Later = Callable[[Callable[[], None]], None]  # Hands an action to the one thread that runs the simulation.
Refresh = Callable[[], None] | None


def block(content: str, style: str = "") -> str:
    return f'<div style="padding:0 12px 8px;font-size:13px;overflow-wrap:anywhere;{style}">{content}</div>'


def on_input(handle: "GuiInputHandle[T]", later: Later, action: Callable[[T], None]) -> None:
    """Of the values that arrive during a frame only the last is acted on, and none that Python set."""
    waiting: list[T] = []

    def act() -> None:
        if values := [waiting.pop(0) for _ in range(len(waiting))]:
            action(values[-1])

    async def changed(event: "GuiEvent") -> None:
        if event.client is not None:
            waiting.append(event.target.value)
            later(act)

    handle.on_update(changed)


def _queueing(
    later: Later, action: Callable[[], None]
) -> Callable[["GuiEvent | CommandEvent"], Awaitable[None]]:
    async def fired(_: "GuiEvent | CommandEvent") -> None:
        later(action)

    return fired


class Control:
    def mount(self, gui: "GuiApi", later: Later) -> Refresh:
        raise NotImplementedError


@dataclass
class Buttons(Control):
    """A row of buttons, each with a label, an action and perhaps a key."""

    row: Sequence[tuple[str, Callable[[], None], str | None]]
    title: str = ""

    def mount(self, gui: "GuiApi", later: Later) -> Refresh:
        actions = {label: action for label, action, _ in self.row}
        for label, action, key in self.row:
            if key is not None:
                gui.add_command(f"{self.title} {label}".strip(), hotkey=key).on_trigger(
                    _queueing(later, action)
                )
        if len(self.row) == 1:
            gui.add_button(self.row[0][0]).on_click(_queueing(later, self.row[0][1]))
        else:

            async def clicked(event: "GuiEvent") -> None:
                later(actions.get(event.target.value, lambda: None))

            gui.add_button_group(self.title, list(actions)).on_click(clicked)
        return None


@dataclass
class Setting(Control, Generic[T]):
    """A control that shows `read()`, and calls `write(value)`. A value that is refused springs back."""

    label: str
    read: Callable[[], T]
    write: Callable[[T], None]

    def _add(self, gui: "GuiApi") -> "GuiInputHandle[T]":
        return gui.add_checkbox(self.label, self.read())

    def mount(self, gui: "GuiApi", later: Later) -> Refresh:
        handle, shown = self._add(gui), [self.read()]

        def write(value: T) -> None:
            shown[0] = value
            self.write(value)

        def refresh() -> None:
            if (value := self.read()) != shown[0]:
                handle.value = shown[0] = value

        on_input(handle, later, write)
        return refresh


@dataclass
class Choice(Setting[str]):
    options: Sequence[str] = ()

    def _add(self, gui: "GuiApi") -> "GuiInputHandle[str]":
        return gui.add_dropdown(self.label, self.options, initial_value=self.read())


@dataclass
class Display(Control):
    """HTML that may change."""

    content: Callable[[], str]

    def mount(self, gui: "GuiApi", later: Later) -> Refresh:
        handle = gui.add_html(self.content())
        return lambda: setattr(handle, "content", self.content())


@dataclass
class Folder(Control):
    label: str
    controls: list[Control] = field(default_factory=list)

    def mount(self, gui: "GuiApi", later: Later) -> Refresh:
        with gui.add_folder(self.label, expand_by_default=False):
            return mounted(self.controls, gui, later)


def mounted(controls: Sequence[Control], gui: "GuiApi", later: Later) -> Callable[[], None]:
    refreshers = list(filter(None, [control.mount(gui, later) for control in controls]))

    def refresh() -> None:
        for refresher in refreshers:
            refresher()

    return refresh


def note(text: str, color: str = "#495057") -> str:
    return block(html.escape(text), f"color:{color}") if text else ""


def _row(label: str, text: str) -> str:
    return (
        f'<div style="display:flex;justify-content:space-between;gap:1em"><span>{html.escape(label)}</span>'
        f'<output aria-label="{html.escape(label)}" style="font-weight:600;font-variant-numeric:tabular-nums">'
        f"{html.escape(text)}</output></div>"
    )


def readout(label: str, text: str) -> str:
    return block(_row(label, text))


def gauge(label: str, value: float, limit: float, unit: str) -> str:
    share = min(max(value / limit, 0.0), 1.0)
    color = palette.css(palette.BODIES[2 if share < 0.5 else 1 if share < 0.8 else 3])
    bar = (
        f'<div style="height:14px;margin-top:4px;border-radius:7px;overflow:hidden;background:#e9ecef">'
        f'<div style="height:100%;width:{100 * share:.1f}%;background:{color};transition:width .1s linear"></div></div>'
    )
    return block(_row(label, f"{value:z.3g}{unit} of {limit:.3g}{unit}") + bar)

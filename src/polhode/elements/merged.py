"""The fixed joints of a robot's file that became part of a body."""

from polhode.elements.element import Element


def why_merged(joint: str, body: Element) -> str:
    return (
        f"That joint is fixed, so its links were merged into {body!r}. To read its force and torque, give "
        f"read_urdf keep=[{joint!r}]."
    )

"""The layers by name, in the order of drawing. Only what draws imports this, so that a program starts sooner."""

from polhode.view.layers.arrows import Forces, Reactions
from polhode.view.layers.bodies import Bodies, Names
from polhode.view.layers.contacts import Contacts
from polhode.view.layers.deformed import Deformed
from polhode.view.layers.joints import Joints, Markers
from polhode.view.layers.layer import Layer
from polhode.view.layers.rays import Rays
from polhode.view.layers.ropes import Ropes
from polhode.view.layers.springs import Springs
from polhode.view.layers.surroundings import Grid, Obstacles
from polhode.view.layers.tendons import Tendons
from polhode.view.layers.trails import Trails
from polhode.view.layers.water import Waters

LAYERS: dict[str, type[Layer]] = {
    "bodies": Bodies,
    "flexible": Deformed,
    "obstacles": Obstacles,
    "joints": Joints,
    "springs": Springs,
    "ropes": Ropes,
    "tendons": Tendons,
    "markers": Markers,
    "forces": Forces,
    "reactions": Reactions,
    "contacts": Contacts,
    "rays": Rays,
    "trails": Trails,
    "names": Names,
    "water": Waters,
    "grid": Grid,
}

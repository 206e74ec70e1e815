"""Which tags and attributes MJCF has, and which of them stand for physics that is not read."""

from polhode.elements.sensors.sensor import TYPES

_TURN = "quat axisangle euler xyaxes zaxis"
_SOLVER = "solimp solref"
_STOPS = """limited range margin solimplimit solreflimit frictionloss solimpfriction solreffriction stiffness
    damping armature springyield actuatorfrclimited actuatorfrcrange group user"""
_TENDON = f"{_STOPS} springlength tensionref material rgba width"
_ACTUATOR = """group user ctrllimited ctrlrange forcelimited forcerange lengthrange gear cranklength armature damping
    delay interp nsample joint jointinparent tendon site refsite cranksite slidersite"""
_SERVO = f"{_ACTUATOR} kp kv dampratio inheritrange"
_EQUALITY = f"{_SOLVER} active"
_SENSOR = """cutoff delay interp interval noise nsample user site joint tendon actuator body camera data objtype
    objname reftype refname"""
_BODY = f"pos {_TURN} childclass"
_IN_A_BODY = "body frame inertial joint freejoint geom site camera light"

ACTUATORS = {
    "general": f"""{_ACTUATOR} actdim actearly actlimited actrange biasprm biastype dynprm dyntype gainprm gaintype
        inheritrange body input ffrange velrange""",
    "motor": _ACTUATOR,
    "position": f"{_SERVO} timeconst",
    "velocity": f"{_ACTUATOR} kv",
    "intvelocity": f"{_SERVO} actlimited actrange",
    "damper": f"{_ACTUATOR} kv",
    "cylinder": f"{_ACTUATOR} area diameter bias timeconst",
    "muscle": f"{_ACTUATOR} timeconst tausmooth range force scale lmin lmax vmax fpmax fvmax",
}
UNREAD_ACTUATORS = ("adhesion", "dcmotor", "orientation", "pid", "plugin")

# By "parent/tag", or else by the tag: the attributes beside `name` and `class`, and the children.
_KNOWN = {
    "mujoco": (
        "model",
        "compiler option size statistic visual default asset worldbody deformable contact tendon equality actuator "
        "sensor custom keyframe extension",
    ),
    "compiler": (
        """alignfree angle assetdir autolimits balanceinertia boundinertia boundmass conflict convexhull coordinate
        discardvisual eulerseq exactmeshinertia fitaabb fusestatic inertiafromgeom inertiagrouprange meshdir
        passthrough savecanonical savecompiled saveinertial settotalmass strippath texturedir usethread""",
        "lengthrange",
    ),
    "option": (
        """actuatorgroupdisable apirate ccd_iterations ccd_tolerance cone density fricmix gravity impratio integrator
        iterations jacobian ls_iterations ls_tolerance magnetic mpr_iterations mpr_tolerance noslip_iterations
        noslip_tolerance o_friction o_margin o_solimp o_solref sdf_initpoints sdf_iterations sleep_tolerance solmix
        solver timestep tolerance viscosity wind""",
        "flag",
    ),
    "flag": (
        """actuation autoreset clampctrl constraint contact damper diagexact energy equality eulerdamp filterparent
        frictionloss fwdinv gravity invdiscrete ipc island limit midphase multiccd nativeccd override passive
        primalnoslip refsafe sensor sensornoise sleep speculative spring warmstart""",
        "",
    ),
    "default": (
        "",
        "default mesh texture material joint geom site camera light flex pair equality tendon "
        + " ".join([*ACTUATORS, *UNREAD_ACTUATORS]),
    ),
    "default/equality": (_EQUALITY, ""),
    "default/tendon": (_TENDON, ""),
    "asset": ("", "mesh hfield skin texture material model"),
    "mesh": (
        """builtin content_type face facetexcoord file inertia material maxhullvert normal params refpos refquat
        scale smoothnormal texcoord vertex""",
        "",
    ),
    "hfield": ("content_type elevation file ncol nrow size", ""),
    "worldbody": ("childclass", "body frame geom site camera light"),
    "body": (f"{_BODY} fuse gravcomp mocap simple sleep user", _IN_A_BODY),
    "frame": (_BODY, _IN_A_BODY),
    "inertial": (f"pos {_TURN} mass diaginertia fullinertia", ""),
    "joint": (f"{_STOPS} type pos axis ref springref springdamper actuatorgravcomp", ""),
    "freejoint": ("align group", ""),
    "geom": (
        f"""pos {_TURN} {_SOLVER} adhesion castshadow conaffinity condim contype density fitscale fluidcoef fluidshape
        friction fromto gap group hfield margin mass material mesh priority rgba shellinertia size solmix surfacevel
        type user""",
        "",
    ),
    "site": (f"pos {_TURN} fromto group material mesh rgba size type user", ""),
    "deformable": ("", "skin"),
    "contact": ("", "pair exclude"),
    "pair": (f"{_SOLVER} adhesion condim friction gap geom1 geom2 margin solreffriction", ""),
    "exclude": ("body1 body2", ""),
    "tendon": ("", "spatial fixed"),
    "spatial": (_TENDON, "site geom pulley"),
    "spatial/site": ("site capstan", ""),
    "spatial/geom": ("geom sidesite capstan turns", ""),
    "pulley": ("divisor", ""),
    "fixed": (_TENDON, "joint"),
    "fixed/joint": ("joint coef", ""),
    "equality": ("", "connect weld joint tendon"),
    "connect": (f"{_EQUALITY} anchor body1 body2 site1 site2", ""),
    "weld": (f"{_EQUALITY} anchor body1 body2 site1 site2 relpose torquescale", ""),
    "equality/joint": (f"{_EQUALITY} joint1 joint2 polycoef", ""),
    "equality/tendon": (f"{_EQUALITY} tendon1 tendon2 polycoef", ""),
    "actuator": ("", " ".join([*ACTUATORS, *UNREAD_ACTUATORS])),
    **{name: (attributes, "") for name, attributes in ACTUATORS.items()},
    **{f"sensor/{name}": (_SENSOR, "") for name in TYPES},
    "keyframe": ("", "key"),
    "key": ("act ctrl mpos mquat plastic qpos qvel time", ""),
}
# A tag that is not listed here is not looked into: it is drawn, or sizes MuJoCo's memory, or is checked elsewhere.
KNOWN = {key: ({"name", "class", *own.split()}, set(inner.split())) for key, (own, inner) in _KNOWN.items()}

# The tags that are a feature wherever a known one does not allow them.
FEATURE_OF_TAG = {
    **dict.fromkeys(("flex", "flexcomp", "flexstrain", "flexvert"), "flex"),
    **{name: name for name in ("plugin", "attach", "replicate", "composite")},
}
FEATURES = {
    "fluid": "the drag of a fluid",
    "flex": "a flex",
    "plugin": "a plugin",
    "attach": "an attached model",
    "replicate": "a replicated part",
    "composite": "a composite",
    "adhesion": "adhesion",
    "dcmotor": "a dcmotor actuator",
    "orientation": "an orientation actuator",
    "pid": "a pid actuator",
    "user": "an actuator whose law is a callback",
    "delay": "an actuator's delay",
    "actuatorfrcrange": "this limit on the sum of several actuators",
    "actuatorgravcomp": "gravity compensation by actuators that are limited or off",
    "dampratio": "a damping ratio on this transmission",
    "wrench": "a force and a torque from one actuator on a free joint",
    "polynomial": "a polynomial stiffness or damping",
    "springyield": "a spring that yields",
    "tensionref": "a tendon's tensionref",
    "capstan": "a tendon's capstan friction or turns",
    "anisotropy": "friction that depends on the direction",
    "surfacevel": "a surface velocity",
    "margin": "a margin",
    "sdf": "a signed distance field",
    "builtin": "a builtin mesh",
    "fitaabb": "a shape fitted to a mesh's box",
    "align": "a keyframe of a free joint that is aligned",
    "unknown": "a name that MJCF does not have",
}
# These are read, unless `ignore` lists them.
OPTIONAL = ("limits", "damping", "friction", "contact", "equality", "sensors")

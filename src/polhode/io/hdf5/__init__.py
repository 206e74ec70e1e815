"""Results and states as HDF5, in format version 1.

The file holds arrays and JSON, and nothing that runs. It needs HDF5 1.10 or later, and uses only standard
filters: Fletcher-32 checksums, shuffle and gzip. Numbers are float64 in the model's units, and indices are
unsigned integers. JSON is stored as an array of UTF-8 bytes. `load` refuses a newer version. It passes over
datasets and keys that it does not know, so you may add your own, of any type. Saving a loaded result does not
carry them over.

| Path | Content |
|---|---|
| attributes `format`, `version` | `"polhode"`, as a string of fixed length; `1` |
| `model` | JSON: `gravity`, `parameters` by name, and the list `elements` |
| `forms/K/` | the nodes and the interpolation of element K, if it is a flexible body |
| `history/` | the quantities at the output times; not in a state's file |
| `stats` | JSON: the fields of `result.stats` but `constraint_error`; not in a state's file |
| `final/` | as `history/`, for the last instant alone |
| `restart/` | what a run needs to go on from `final` |
| `run`, `checkpoint/` | only in the file of a run with `file=` |

An element's **number** is its place in `elements`. The ground is 0, and the others follow as they were added.

# Elements in a file

Each has a `kind`, a `name` or null, a `label` for messages, and the `unit` of its coordinate (`"m"`, `"rad"` or
null). A rotation is a 3×3 matrix by rows. The other keys depend on the kind:

body: `position` and `rotation` as built; `mass`, `center_of_mass` and `inertia`; `rigid` and `planar`; `form`,
    which is null, `"slender"` or `"floating"`; `shape`, `visual` and `color`; and its named `markers`. If it is
    several links of a robot, `merged` has each fixed joint's child link, by the joint's name.
obstacle: `position`, `rotation`, `shape`, `visual` and `color`.
water: `level`, `density`, `current`, `gravity`, and `waves`, each with the arguments of `Wave`.
joint, driver, force, ode, contact, sensor, sampled, event: `ends` has its markers by role (`a`, `b`, `marker`).
    `drawn` has those that it has of `axis`, `cross_axis`, `normal`, `radius`, `points`, `ramp`, `directions`,
    `stiffness` and `damping`. Buoyancy has the number of its `water`. A hinge or a slide has `ratings`, with its
    `rated_effort` and `rated_speed`, or null for none.

A marker has the number of its `body`, a `name`, `show`, and its `position` and `rotation` in the body's axes. On
a flexible body it also has `placing`: null, or the `point`, `nodes` and `matrix` of an attachment to a mesh.

A shape's keys depend on its `type`:

- `Box`, `Sphere`, `Ellipsoid`, `Cylinder`, `Capsule`, `Rod` and `Plane` have the arguments of that class.
- `Mesh` and `ConvexHull` have `vertices` (little-endian float64) and `faces` (int32), three to a row, in base64.
  A mesh may have `colors` (int32): 0xRRGGBB for each face, or −1 for none. One that collides as its hull has
  `convex`.
- `Profile` has `thickness`, and `loops`: the points of the outline and of each hole, as float64 in base64, two to
  a row.
- `HeightField` has `size`, `depth`, `smooth`, and `heights`, as float64 in base64, with `columns` to a row.
- `Compound` has `parts`, each with the arguments of `Part`.
- A shape with no `type` has `same`, the number of an earlier shape. They count from 0 as written, a compound
  after its parts.

# The history

With n output times:

| Path in `history/` | Shape | Content |
|---|---|---|
| `t` | (n) | the times |
| `energy/NAME` | (n) | `translation`, `rotation`, `gravity`, `elastic`, `other` (potential), `work`, `dissipated` |
| `gaps/largest` | (n) | the largest gap at any joint |
| `gravity/acceleration` | (n, 3) | gravity at each time; in a file without it, the `model`'s holds throughout |
| `BLOCK/S/_elements` | (m) | the numbers of the elements in this stack |
| `BLOCK/S/NAME` | (n, m, ...) | one quantity of those elements, named as in `result[x]` |

Elements whose quantities have the same names and shapes share a **stack**, numbered S from 0. An element is in at
most one stack of each block. The blocks are:

motion: the `position`, `rotation`, `velocity` and `angular_velocity` at the origin of each body that has no
    `form`.
acceleration: the `acceleration` and `angular_acceleration` of the same.
jacobian: the `position_jacobian` and `rotation_jacobian` of the same, except for a `RigidBody`, whose Jacobians
    are `[I 0]` and `[0 rotation]`.
outputs: each element's own quantities, such as `force`, `coordinate`, `momentum` or `section_torque`.
account: the `work` and `dissipated` since the first sample, of each element that can do work.
coordinates: the `state` of each body with a `form`. That is its nodes' coordinates, a rotation's as a quaternion
    (w, x, y, z), and then their velocities, a rotation's in its own axes.
accelerations: the `rates` of those velocities.

`impacts/` and `contact_points/` are tables, with a dataset for each column and rows in the order of time. They
have no rows if nothing touched. Vectors are in world axes.

| Column | In | Content |
|---|---|---|
| `a`, `b`, `by` | both | the numbers of the two parties, and of the `Contact` or the joint with the limit |
| `point`, `normal` | both | where, and the direction from a to b; at a hinge's limit, the axis |
| `time` | `impacts` | when |
| `impulse`, `friction_impulse` | `impacts` | on b: the size along the normal, and the vector across it |
| `loss` | `impacts` | the energy lost |
| `sample` | `contact_points` | the index in `t` |
| `force`, `torque` | `contact_points` | the force on b at the point, and the couple |

`events/` is such a table too, with a row each time that an `Event` acts: its `time`, the event's number as
`name`, and the `work` and the `loss` that the ledger books. A file without it has no events.

# Forms of flexible bodies

From these and `coordinates`, any marker on a flexible body can be followed after loading. `forms/K/` always has:

node_kinds: for each node, 0 for a vector or 1 for a rotation, and its number of velocities.
node_values: the nodes as built, one after another. A rotation is a matrix of 9 numbers.

A slender body also has:

theory: 0 for a cable, 1 for a quadratic and 2 for a linear planar beam, 3 for a geometrically exact beam, and 4
    for an ANCF beam.
joints: by finite element and place along it, the indices of the nodes there.
spans: by finite element, the arc length at its start, its length, and its z if it is planar.
profiles: by finite element, whether it is round, its half width and half height, and the stress for a unit of
    force, of torque, and of the moments about y and z.

A floating body also has:

- `nodes`, `facets`: the mesh's points in body axes, and the facets of its surface.
- `center`: where in body axes the first node lies. The second is the frame's rotation, and the rest are the
  coordinates of the deformation.
- `neighbours`: which of the mesh's points adjoin.
- `basis`: the matrix from the deformation's coordinates to 3 displacements for each point.
- `strain`, `elasticity`: if known, the same for 6 strains, and the 6×6 matrix from strains to stresses.
- `point_J`, `nodes_J`, `matrix_J`: attachment J's point, the mesh's points that it follows, and the matrix from
  their displacements to its displacement and small turn.

`neighbours`, `basis` and `strain` may be sparse. `NAME` then has the entries, and `NAME_places` has two rows: its
first column is the matrix's shape, and the others are each entry's row and column.

# Restarting

- `restart/x` is the final state as one array.
- `restart/notes` is JSON. `places` has each element's indices in `x`, and `memory` the integrator's scalars,
  which may be `Infinity`. `changed`, if it is there, has the parameters that the run has set, by name.
- `restart/memory/` has the integrator's arrays.
- `run` is JSON. `identity` has the SHA-256 digests of the model, options, times and start, and `failure` a
  solver's message or null.
- `checkpoint/` is there only while the run is unfinished, with the states and contact forces of its last stretch.

The memory and the checkpoint are private to the version of polhode that wrote them. Given `final` as `start`, any
other version begins afresh from `restart/x`.

A partial file is an HDF5 file too. If its run died in the midst of an update, it ends in a log of that update,
which `load` and resuming apply, and other readers do not.
"""

"""MJCF models that hold every feature between them."""


def written(folder, content, name="model.xml"):
    (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"<mujoco>\n{content}\n</mujoco>")
    return path


# A dented tetrahedron, so that each rule for a mesh's inertia gives another.
DENTED = (
    'vertex="0 0 0  .3 0 0  0 .2 0  0 0 .25  .03 .02 .03" face="0 2 1  0 1 3  0 3 2  1 2 4  2 3 4  3 1 4"'
)
BODIES = f"""
<compiler eulerseq="zXy" inertiagrouprange="0 3" boundmass=".01" boundinertia="1e-5" balanceinertia="true"/>
<option gravity="1 -2 -9" magnetic=".1 .2 .3"/>
<default>
  <geom size=".04 .1 .07" euler="10 20 30"/> <joint damping=".1" armature=".01"/> <site size=".02"/>
  <default class="stiff"><joint stiffness="3" springref="20"/> <geom type="capsule" density="500"/>
    <default class="flat"><geom type="box" size=".08"/></default>
  </default>
</default>
<asset>
  <mesh name="legacy" {DENTED} scale="1 -2 1" refpos=".1 0 0" refquat="1 1 0 0"/>
  <mesh name="exact" {DENTED} inertia="exact"/> <mesh name="convex" {DENTED} inertia="convex"/>
  <mesh name="shell" {DENTED} inertia="shell"/> <mesh name="cloud" vertex="0 0 0 .1 0 0 0 .2 0 0 0 .3 .1 .1 .1"/>
</asset>
<worldbody>
  <body name="stand" pos="0 0 1" axisangle="1 2 3 40"><site name="eye" zaxis="1 1 0"/><geom/>
    <frame pos=".1 0 0" xyaxes="0 1 0 -1 1 1" childclass="stiff">
      <body name="upper" pos=".1 .2 0" quat="2 1 0 1" gravcomp=".5">
        <joint name="yaw" pos=".1 0 0" ref="200"/>
        <joint name="rail" type="slide" axis="1 1 0" ref=".2" springref=".1"/>
        <frame euler="0 30 0" pos="0 .05 0"><joint name="pitch" axis="0 1 0" springdamper=".2 .7"/>
          <geom name="bone" fromto="0 0 0 .3 .1 0"/></frame>
        <geom class="flat" quat="1 0 1 0" mass="2"/> <geom type="ellipsoid" fromto="0 0 0 0 .2 .1"/>
        <geom type="cylinder" group="4"/> <site name="wrist" pos=".1 0 .1" euler="5 50 0"/>
        <body name="lower" pos=".3 0 0" childclass="main">
          <joint name="ball" type="ball" pos="0 0 .05" stiffness="2" armature="0"/>
          <geom type="mesh" mesh="legacy"/> <geom type="mesh" mesh="exact" pos=".1 0 0"/>
          <geom type="mesh" mesh="convex" mass="1"/> <geom type="mesh" mesh="shell" density="3"/>
          <geom type="mesh" mesh="cloud"/> <geom type="capsule" mesh="exact" fitscale="1.2"/>
          <geom type="box" mesh="cloud"/> <site name="palm" pos="0 .1 0"/>
          <body name="tool" pos="0 0 .2"><site name="tip"/>
            <inertial pos=".1 0 0" mass="1" fullinertia=".02 .03 .04 .001 .002 .003"/></body>
          <body name="odd" pos="0 .1 0"><inertial pos="0 0 0" mass=".1" diaginertia=".001 .001 .01"/></body>
          <body name="bare" pos=".1 .2 .3"/>
        </body>
      </body>
    </frame>
  </body>
  <body name="loose" pos="1 0 1" euler="30 0 10"><joint type="free" armature="0" stiffness="4"/>
    <inertial pos="0 .1 0" mass="2" diaginertia=".02 .03 .04" euler="10 0 50"/><site name="imu" pos=".1 0 0"/></body>
  <body name="husk" pos="2 0 1"><freejoint name="drift"/>
    <geom shellinertia="true" density="5"/> <geom type="box" shellinertia="true" mass="1" pos=".1 0 0"/>
    <geom type="capsule" shellinertia="true" density="9"/>
    <geom type="cylinder" shellinertia="true" density="7"/></body>
</worldbody>
<sensor>
  <accelerometer site="imu"/> <velocimeter site="tip"/> <gyro site="tip" cutoff=".3"/> <magnetometer site="tip"/>
  <force site="wrist"/> <torque site="palm"/> <force site="eye"/> <torque site="tip"/>
  <jointpos joint="yaw"/> <jointvel joint="rail"/> <ballquat joint="ball"/> <ballangvel joint="ball"/>
  <framepos objtype="geom" objname="bone" reftype="body" refname="loose"/> <framequat objtype="geom" objname="bone"/>
  <framexaxis objtype="xbody" objname="lower"/> <framezaxis objtype="site" objname="tip" reftype="site" refname="imu"/>
  <framelinvel objtype="site" objname="tip" reftype="site" refname="imu"/> <frameangvel objtype="site" objname="tip"/>
  <framelinacc objtype="site" objname="tip"/> <frameangacc objtype="xbody" objname="tool"/>
  <subtreecom body="stand"/> <subtreelinvel body="upper"/> <subtreeangmom body="upper"/> <e_kinetic/> <clock/>
</sensor>"""

DRIVES = """
<default>
  <geom size=".05"/> <general forcerange="-6 7"/> <tendon damping=".2"/>
  <default class="servo"><position kp="7" kv=".5"/></default>
</default>
<worldbody>
  <site name="top" pos="-.3 0 .15"/> <site name="above" pos="0 0 .3"/> <site name="guide" pos="1 0 0" zaxis="-1 0 0"/>
  <geom name="drum" type="cylinder" size=".08 .2" euler="90 0 0"/> <site name="hook" pos="-.2 .1 -.2"/>
  <body name="upper"><joint name="shoulder" axis="0 1 0" range="-60 60" springref="10" actuatorfrcrange="-4 4"/>
    <geom pos=".3 0 0"/> <site name="mid" pos=".2 .03 -.05"/> <geom name="knob" pos=".4 0 0" size=".06"/>
    <site name="core" pos=".4 0 .01"/>
    <body name="lower" pos=".4 0 0"><joint name="elbow" axis="0 1 .2" range="-80 90"/>
      <geom pos=".3 0 0"/> <site name="end" pos=".25 .01 0"/>
      <body name="hand" pos=".3 0 0"><joint name="wrist" type="ball" armature=".01"/><geom pos=".1 0 0"/>
        <site name="finger" pos=".1 .05 0" euler="10 20 0"/>
        <body name="nail"><joint name="tap" type="slide" actuatorfrcrange="-.2 .3"/><geom/></body></body>
    </body>
  </body>
  <body name="drone" pos="0 1 0" euler="0 20 0">
  <joint name="flight" type="free" armature=".05" damping=".3" stiffness="1"/>
    <geom type="box" size=".1 .2 .05"/> <site name="rotor" pos=".1 0 0"/></body>
</worldbody>
<tendon>
  <fixed name="belt" stiffness="2" armature=".02"><joint joint="shoulder" coef=".5"/>
  <joint joint="elbow" coef="-1"/></fixed>
  <fixed name="cord" stiffness="3" springlength="-.05 .05"><joint joint="elbow" coef=".7"/></fixed>
  <spatial name="line" stiffness="20"><site site="top"/><geom geom="drum" sidesite="above"/><site site="mid"/>
    <pulley divisor="2"/><site site="mid"/><geom geom="knob"/><site site="end"/></spatial>
  <spatial name="sinew" armature=".1"><site site="mid"/><site site="end"/></spatial>
</tendon>
<actuator>
  <motor name="motor" joint="shoulder" gear="9" ctrlrange="-.5 .5"/> <position class="servo" joint="shoulder"/>
  <position joint="elbow" kp="30" dampratio=".8" inheritrange=".5" gear="2"/> <velocity tendon="cord" kv="2"/>
  <intvelocity joint="elbow" kp="3" actrange="-2 2" armature=".01" damping=".1" gear="2"/>
  <damper joint="elbow" kv="2" ctrlrange="0 1"/> <cylinder tendon="sinew" diameter=".5" timeconst=".2" bias="1 2 .3"/>
  <muscle name="flexor" tendon="sinew" lengthrange=".3 .5"/> <motor joint="tap" gear="-5"/>
  <motor joint="wrist" gear=".1 .2 .3"/> <position jointinparent="wrist" gear=".3 0 .1"/>
  <motor site="rotor" gear="0 0 1 0 0 .1"/> <motor joint="flight" gear="1 2 0 0 0 0"/>
  <motor joint="flight" gear="0 0 0 .1 0 .2"/>
</actuator>
<sensor>
  <tendonpos tendon="line"/> <tendonvel tendon="line"/> <actuatorpos actuator="flexor"/> <actuatorvel actuator="motor"/>
  <actuatorfrc actuator="flexor"/> <jointactuatorfrc joint="shoulder"/> <tendonactuatorfrc tendon="sinew"/>
</sensor>"""

SITES = """
<worldbody><site name="guide" pos="1 0 0" zaxis="-1 0 0"/> <site name="base" euler="10 0 30"/>
  <body><joint name="crank" axis="0 1 0" range="-70 70"/><geom size=".1" pos=".2 0 0"/>
    <site name="pin" pos=".2 0 .1"/></body></worldbody>
<actuator>
  <position cranksite="pin" slidersite="guide" cranklength=".6" kp="5"/>
  <position site="pin" refsite="base" gear="1 0 .5 0 .2 .1" kp="3" kv=".2"/>
  <muscle joint="crank" lengthrange="-.4 .3" force="5" tausmooth=".4"/>
  <general joint="crank" dyntype="filterexact" dynprm=".1" gaintype="affine" gainprm="1 .5 .2"/>
</actuator>"""

<!-- A crank and a rocker, with a speed controller on the crank: polhode play examples/linkage.xml -->
<mujoco model="linkage">
  <default>
    <joint axis="0 1 0"/>
    <geom type="capsule" size="0.01" contype="0" conaffinity="0"/>
  </default>
  <worldbody>
    <body name="crank">
      <joint name="axle"/>
      <geom fromto="0 0 0 0 0 0.1" rgba="0.9 0.4 0.1 1"/>
      <body name="coupler" pos="0 0 0.1">
        <joint name="crank_pin"/>
        <geom fromto="0 0 0 0.4 0 0.2"/>
      </body>
    </body>
    <body name="rocker" pos="0.4 0 0">
      <joint name="pivot"/>
      <geom fromto="0 0 0 0 0 0.3" rgba="0.2 0.4 0.8 1"/>
    </body>
  </worldbody>
  <equality>
    <connect name="pin" body1="coupler" body2="rocker" anchor="0.4 0 0.2"/>
  </equality>
  <actuator>
    <velocity name="speed" joint="axle" kv="0.5" ctrlrange="-20 20"/>
  </actuator>
</mujoco>

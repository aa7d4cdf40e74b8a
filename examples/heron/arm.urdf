<?xml version="1.0"?>
<!-- A made-up desk arm with five joints. Links without a shape get a capsule of `link_radius_m`. -->
<robot name="heron">
  <link name="base">
    <collision><origin xyz="0 0 0.035"/><geometry><sphere radius="0.035"/></geometry></collision>
  </link>
  <link name="turret"/>
  <link name="thigh"/>
  <link name="shin"/>
  <link name="neck"/>
  <link name="head">
    <collision><origin xyz="0 0 0.025" rpy="0 1.5708 0"/><geometry><cylinder radius="0.018" length="0.06"/></geometry></collision>
  </link>
  <joint name="turn" type="revolute">
    <parent link="base"/><child link="turret"/><origin xyz="0 0 0.07"/>
    <axis xyz="0 0 1"/><limit lower="-2.6" upper="2.6" effort="5" velocity="3"/>
  </joint>
  <joint name="shoulder" type="revolute">
    <parent link="turret"/><child link="thigh"/><origin xyz="0 0 0.06"/>
    <axis xyz="0 1 0"/><limit lower="-1.2" upper="1.7" effort="8" velocity="3"/>
  </joint>
  <joint name="elbow" type="revolute">
    <parent link="thigh"/><child link="shin"/><origin xyz="0 0 0.19"/>
    <axis xyz="0 1 0"/><limit lower="0" upper="2.6" effort="5" velocity="3"/>
  </joint>
  <joint name="nod" type="revolute">
    <parent link="shin"/><child link="neck"/><origin xyz="0 0 0.17"/>
    <axis xyz="0 1 0"/><limit lower="-2" upper="2" effort="2" velocity="3"/>
  </joint>
  <joint name="roll" type="revolute">
    <parent link="neck"/><child link="head"/><origin xyz="0 0 0.05"/>
    <axis xyz="0 0 1"/><limit lower="-3" upper="3" effort="1" velocity="3"/>
  </joint>
</robot>

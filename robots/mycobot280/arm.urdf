<?xml version="1.0"?>
<!-- The myCobot 280, from the joint data that Elephant Robotics publishes.
     Joint 5 has the firmware's limits, which are narrower.
     Each cylinder stands for a capsule: it has a half sphere at each end. -->
<robot name="mycobot280">
  <link name="base">
    <collision><origin xyz="0 0 0.045" rpy="0 0 0"/><geometry><cylinder radius="0.04" length="0.0100"/></geometry></collision>
  </link>
  <link name="shoulder">
    <collision><origin xyz="0 0 -0.02" rpy="0 0 0"/><geometry><cylinder radius="0.028" length="0.0400"/></geometry></collision>
  </link>
  <link name="upper_arm">
    <collision><origin xyz="0 0 0.041" rpy="0 0 0"/><geometry><cylinder radius="0.024" length="0.0420"/></geometry></collision>
    <collision><origin xyz="-0.0552 0 0.062" rpy="0 1.5708 3.1416"/><geometry><cylinder radius="0.023" length="0.1104"/></geometry></collision>
  </link>
  <link name="forearm">
    <collision><origin xyz="0 0 0.02" rpy="0 3.1416 0"/><geometry><cylinder radius="0.022" length="0.0400"/></geometry></collision>
    <collision><origin xyz="-0.048 0 0" rpy="0 1.5708 3.1416"/><geometry><cylinder radius="0.021" length="0.0960"/></geometry></collision>
    <collision><origin xyz="-0.096 0 0.02" rpy="0 0 0"/><geometry><cylinder radius="0.021" length="0.0400"/></geometry></collision>
  </link>
  <link name="wrist1">
    <collision><origin xyz="0 -0.025 0" rpy="0 1.5708 -1.5708"/><geometry><cylinder radius="0.02" length="0.0500"/></geometry></collision>
  </link>
  <link name="wrist2">
    <collision><origin xyz="0 0.014 0" rpy="0 1.5708 1.5708"/><geometry><cylinder radius="0.02" length="0.0280"/></geometry></collision>
  </link>
  <link name="flange">
    <collision><origin xyz="0 0 0.024" rpy="0 1.5708 0"/><geometry><cylinder radius="0.022" length="0.0280"/></geometry></collision>
  </link>
  <joint name="joint1" type="revolute">
    <parent link="base"/><child link="shoulder"/>
    <origin xyz="0 0 0.13156" rpy="0 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-2.9322" upper="2.9322" effort="4" velocity="2.8"/>
  </joint>
  <joint name="joint2" type="revolute">
    <parent link="shoulder"/><child link="upper_arm"/>
    <origin xyz="0 0 0" rpy="0 1.5708 -1.5708"/>
    <axis xyz="0 0 1"/><limit lower="-2.3562" upper="2.3562" effort="4" velocity="2.8"/>
  </joint>
  <joint name="joint3" type="revolute">
    <parent link="upper_arm"/><child link="forearm"/>
    <origin xyz="-0.1104 0 0" rpy="0 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-2.618" upper="2.618" effort="4" velocity="2.8"/>
  </joint>
  <joint name="joint4" type="revolute">
    <parent link="forearm"/><child link="wrist1"/>
    <origin xyz="-0.096 0 0.06462" rpy="0 0 -1.5708"/>
    <axis xyz="0 0 1"/><limit lower="-2.5307" upper="2.5307" effort="1.5" velocity="2.8"/>
  </joint>
  <joint name="joint5" type="revolute">
    <parent link="wrist1"/><child link="wrist2"/>
    <origin xyz="0 -0.07318 0" rpy="1.5708 -1.5708 0"/>
    <axis xyz="0 0 1"/><limit lower="-2.7052" upper="2.7925" effort="1.5" velocity="2.8"/>
  </joint>
  <joint name="joint6" type="revolute">
    <parent link="wrist2"/><child link="flange"/>
    <origin xyz="0 0.0456 0" rpy="-1.5708 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-3.14" upper="3.14159" effort="1.5" velocity="2.8"/>
  </joint>
</robot>

<?xml version="1.0"?>
<!-- The reBot B601-RS, from the joint data that Seeed Studio publishes.
     Each cylinder stands for a capsule: it has a half sphere at each end. -->
<robot name="rebot">
  <link name="base">
    <collision><origin xyz="0 0 0.0475" rpy="0 0 0"/><geometry><cylinder radius="0.045" length="0.0050"/></geometry></collision>
  </link>
  <link name="shoulder">
    <collision><origin xyz="0.01 0 0.0475" rpy="0 0.4182 0"/><geometry><cylinder radius="0.042" length="0.0492"/></geometry></collision>
  </link>
  <link name="upper_arm">
    <collision><origin xyz="-0.118 0 -0.028" rpy="0 1.5708 3.1416"/><geometry><cylinder radius="0.029" length="0.2360"/></geometry></collision>
  </link>
  <link name="forearm">
    <collision><origin xyz="0.015 -0.03635 -0.028" rpy="0 1.5708 -1.1794"/><geometry><cylinder radius="0.028" length="0.0786"/></geometry></collision>
    <collision><origin xyz="0.129 -0.0727 -0.028" rpy="0 1.5708 0"/><geometry><cylinder radius="0.026" length="0.1980"/></geometry></collision>
  </link>
  <link name="wrist1">
    <collision><origin xyz="0.0375 -0.024 -0.031" rpy="0 1.5708 -0.5693"/><geometry><cylinder radius="0.027" length="0.0890"/></geometry></collision>
  </link>
  <link name="wrist2">
    <collision><origin xyz="0 0 0.024" rpy="0 0 0"/><geometry><cylinder radius="0.027" length="0.0480"/></geometry></collision>
    <collision><origin xyz="0.015 0 0.048" rpy="0 1.5708 0"/><geometry><cylinder radius="0.027" length="0.0300"/></geometry></collision>
  </link>
  <link name="hand">
    <collision><origin xyz="0 0 0.03" rpy="0 0 0"/><geometry><cylinder radius="0.028" length="0.0600"/></geometry></collision>
    <collision><origin xyz="0 0 0.075" rpy="0 1.5708 1.5708"/><geometry><cylinder radius="0.021" length="0.0800"/></geometry></collision>
  </link>
  <link name="tip"/>
  <joint name="joint1" type="revolute">
    <parent link="base"/><child link="shoulder"/>
    <origin xyz="-0.0003428 -0.0009868 0.075" rpy="0 0 0"/>
    <axis xyz="0 0 -1"/><limit lower="-2.8" upper="2.8" effort="36" velocity="5"/>
  </joint>
  <joint name="joint2" type="revolute">
    <parent link="shoulder"/><child link="upper_arm"/>
    <origin xyz="0.020343 0.027237 0.07" rpy="-1.5708 0 0"/>
    <axis xyz="0 0 1"/><limit lower="0" upper="3.14" effort="36" velocity="5"/>
  </joint>
  <joint name="joint3" type="revolute">
    <parent link="upper_arm"/><child link="forearm"/>
    <origin xyz="-0.236 0 0" rpy="0 0 0"/>
    <axis xyz="0 0 -1"/><limit lower="0" upper="3.14" effort="36" velocity="5"/>
  </joint>
  <joint name="joint4" type="revolute">
    <parent link="forearm"/><child link="wrist1"/>
    <origin xyz="0.228 -0.072746 0.0045" rpy="0 0 0"/>
    <axis xyz="0 0 -1"/><limit lower="-1.57" upper="1.57" effort="14" velocity="5"/>
  </joint>
  <joint name="joint5" type="revolute">
    <parent link="wrist1"/><child link="wrist2"/>
    <origin xyz="0.087 -0.048 -0.03075" rpy="-1.5708 0 0"/>
    <axis xyz="0 0 -1"/><limit lower="-1.57" upper="1.57" effort="14" velocity="5"/>
  </joint>
  <joint name="joint6" type="revolute">
    <parent link="wrist2"/><child link="hand"/>
    <origin xyz="0.0365 0 0.048" rpy="0 1.5708 0"/>
    <axis xyz="0 0 -1"/><limit lower="-3.14" upper="3.14" effort="14" velocity="5"/>
  </joint>
  <joint name="tip_mount" type="fixed">
    <parent link="hand"/><child link="tip"/>
    <origin xyz="0 0 0.16621" rpy="3.1416 -1.5708 0"/>
  </joint>
</robot>

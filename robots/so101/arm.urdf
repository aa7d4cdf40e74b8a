<?xml version="1.0"?>
<!-- The SO-101, from the joint data that The Robot Studio publishes.
     Each cylinder stands for a capsule: it has a half sphere at each end. -->
<robot name="so101">
  <link name="base">
    <collision><origin xyz="0.015 0 0.033" rpy="0 1.5708 0"/><geometry><cylinder radius="0.033" length="0.0400"/></geometry></collision>
  </link>
  <link name="shoulder">
    <collision><origin xyz="-0.015 0 -0.031" rpy="0 2.4733 3.1416"/><geometry><cylinder radius="0.026" length="0.0484"/></geometry></collision>
  </link>
  <link name="upper_arm">
    <collision><origin xyz="-0.0563 0 0.018" rpy="0 1.5708 3.1416"/><geometry><cylinder radius="0.02" length="0.1126"/></geometry></collision>
    <collision><origin xyz="-0.1126 -0.014 0.018" rpy="0 1.5708 -1.5708"/><geometry><cylinder radius="0.02" length="0.0280"/></geometry></collision>
  </link>
  <link name="forearm">
    <collision><origin xyz="-0.06745 0.0026 0.018" rpy="0 1.5708 3.1031"/><geometry><cylinder radius="0.019" length="0.1350"/></geometry></collision>
  </link>
  <link name="wrist">
    <collision><origin xyz="0 -0.0225 0.018" rpy="0 1.5708 -1.5708"/><geometry><cylinder radius="0.02" length="0.0450"/></geometry></collision>
  </link>
  <link name="hand">
    <collision><origin xyz="0.021 0 -0.016" rpy="0 1.5708 0"/><geometry><cylinder radius="0.019" length="0.0580"/></geometry></collision>
  </link>
  <link name="fixed_jaw"/>
  <joint name="shoulder_pan" type="revolute">
    <parent link="base"/><child link="shoulder"/>
    <origin xyz="0.0388353 0 0.0624" rpy="3.14159 0 -3.14159"/>
    <axis xyz="0 0 1"/><limit lower="-1.91986" upper="1.91986" effort="2.9" velocity="4.7"/>
  </joint>
  <joint name="shoulder_lift" type="revolute">
    <parent link="shoulder"/><child link="upper_arm"/>
    <origin xyz="-0.0303992 -0.0182778 -0.0542" rpy="-1.5708 -1.5708 0"/>
    <axis xyz="0 0 1"/><limit lower="-1.74533" upper="1.74533" effort="2.9" velocity="4.7"/>
  </joint>
  <joint name="elbow_flex" type="revolute">
    <parent link="upper_arm"/><child link="forearm"/>
    <origin xyz="-0.11257 -0.028 0" rpy="0 0 1.5708"/>
    <axis xyz="0 0 1"/><limit lower="-1.69" upper="1.69" effort="2.9" velocity="4.7"/>
  </joint>
  <joint name="wrist_flex" type="revolute">
    <parent link="forearm"/><child link="wrist"/>
    <origin xyz="-0.1349 0.0052 0" rpy="0 0 -1.5708"/>
    <axis xyz="0 0 1"/><limit lower="-1.65806" upper="1.65806" effort="2.9" velocity="4.7"/>
  </joint>
  <joint name="wrist_roll" type="revolute">
    <parent link="wrist"/><child link="hand"/>
    <origin xyz="0 -0.0611 0.0181" rpy="1.5708 0.0486795 3.14159"/>
    <axis xyz="0 0 1"/><limit lower="-2.74385" upper="2.84121" effort="2.9" velocity="4.7"/>
  </joint>
  <joint name="jaw_mount" type="fixed">
    <parent link="hand"/><child link="fixed_jaw"/>
    <origin xyz="-0.0079 -0.0002181 -0.0981274" rpy="0 3.14159 0"/>
  </joint>
</robot>

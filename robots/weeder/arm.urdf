<?xml version="1.0"?>
<!-- A made-up belt-driven gantry. Its base frame lies on level soil, under the middle of the strokes.
     The tine's tip is at (along, across, 0.1 - down). -->
<robot name="weeder">
  <link name="frame">
    <collision><origin xyz="0 0.29 0.42" rpy="0 1.5708 0"/><geometry><cylinder radius="0.012" length="0.4"/></geometry></collision>
    <collision><origin xyz="0 -0.29 0.42" rpy="0 1.5708 0"/><geometry><cylinder radius="0.012" length="0.4"/></geometry></collision>
  </link>
  <link name="bridge">
    <collision><origin xyz="0.03 0 0.42" rpy="1.5708 0 0"/><geometry><cylinder radius="0.012" length="0.56"/></geometry></collision>
  </link>
  <link name="carriage">
    <collision><origin xyz="0.015 0 0.42"/><geometry><sphere radius="0.03"/></geometry></collision>
  </link>
  <link name="ram">
    <collision><origin xyz="0 0 0.42"/><geometry><cylinder radius="0.006" length="0.36"/></geometry></collision>
  </link>
  <link name="tip"/>
  <joint name="along" type="prismatic">
    <parent link="frame"/><child link="bridge"/><axis xyz="1 0 0"/>
    <limit lower="-0.165" upper="0.165" velocity="1.5" effort="150"/>
  </joint>
  <joint name="across" type="prismatic">
    <parent link="bridge"/><child link="carriage"/><axis xyz="0 1 0"/>
    <limit lower="-0.215" upper="0.215" velocity="1.5" effort="100"/>
  </joint>
  <joint name="down" type="prismatic">
    <parent link="carriage"/><child link="ram"/><axis xyz="0 0 -1"/>
    <limit lower="-0.015" upper="0.155" velocity="1.5" effort="100"/>
  </joint>
  <joint name="tine" type="fixed">
    <parent link="ram"/><child link="tip"/><origin xyz="0 0 0.1" rpy="3.14159265358979 0 0"/>
  </joint>
</robot>

<?xml version="1.0" encoding="UTF-8"?>
<!-- Room for whole images in Fast DDS. By default a publisher has 512 KB of shared memory, so a larger frame overwrites
     its own start: best effort loses it, and reliable sends it again. No network transport is added, so a limit to
     localhost still holds. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <!-- Used where ROS is limited to localhost, which switches the built-in transports off. -->
    <transport_descriptor>
      <transport_id>large_shared_memory</transport_id>
      <type>SHM</type>
      <segment_size>16777216</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_images" is_default_profile="true">
    <rtps>
      <!-- A process that starts later may wait for this one's next announcement, by default for up to 3 s. -->
      <builtin>
        <discovery_config>
          <leaseAnnouncement>
            <sec>0</sec>
            <nanosec>250000000</nanosec>
          </leaseAnnouncement>
        </discovery_config>
      </builtin>
      <!-- The built-in transports: UDP's buffers, up to net.core.wmem_max and rmem_max, and twice as much shared memory. -->
      <sendSocketBufferSize>8388608</sendSocketBufferSize>
      <listenSocketBufferSize>8388608</listenSocketBufferSize>
      <userTransports>
        <transport_id>large_shared_memory</transport_id>
      </userTransports>
    </rtps>
  </participant>
</profiles>

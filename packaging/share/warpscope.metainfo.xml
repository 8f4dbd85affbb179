<?xml version="1.0" encoding="UTF-8"?>
<component type="desktop-application">
  <id>app.warpscope.Warpscope</id>
  <name>Warpscope</name>
  <summary>Debug CUDA programs and GPU core dumps</summary>
  <metadata_license>MIT</metadata_license>
  <project_license>MIT OR Apache-2.0</project_license>
  <description>
    <p>
      Warpscope is a native debugger for CUDA programs, built on cuda-gdb. It stops in host code
      and in kernels, shows the variables of any GPU thread, and opens GPU core dumps on machines
      that have no GPU.
    </p>
  </description>
  <launchable type="desktop-id">warpscope.desktop</launchable>
  <provides>
    <binary>warpscope</binary>
    <mediatype>application/x-cuda-core</mediatype>
  </provides>
  <content_rating type="oars-1.1"/>
</component>

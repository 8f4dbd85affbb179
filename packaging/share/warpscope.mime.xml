<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-cuda-core">
    <comment>GPU core dump</comment>
    <icon name="warpscope"/>
    <glob pattern="*.nvcudmp"/>
    <glob pattern="*.nvcudmp.xz"/>
    <glob pattern="*.nvcudmp.gz"/>
    <magic priority="70">
      <!-- An ELF file of type ET_CORE for the machine EM_CUDA. -->
      <match type="string" offset="0" value="\177ELF">
        <match type="little32" offset="16" value="0x00be0004"/>
      </match>
    </magic>
  </mime-type>
</mime-info>

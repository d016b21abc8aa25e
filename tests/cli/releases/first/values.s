; Copies its arguments after the first to that buffer.
.amdgcn_target "amdgcn-amd-amdhsa--gfx942:xnack-"
.globl values
.p2align 8
.type values,@function
values:
    s_load_dwordx2 s[2:3], s[0:1], 0
    v_lshlrev_b32 v0, 2, v0
    global_load_dword v1, v0, s[0:1] offset:8
    s_waitcnt vmcnt(0) lgkmcnt(0)
    global_store_dword v0, v1, s[2:3]
    s_endpgm
.rodata
.p2align 6
.amdhsa_kernel values
    .amdhsa_user_sgpr_kernarg_segment_ptr 1
    .amdhsa_kernarg_size 40
    .amdhsa_group_segment_fixed_size 16
    .amdhsa_next_free_vgpr 4
    .amdhsa_next_free_sgpr 8
    .amdhsa_accum_offset 4
.end_amdhsa_kernel
.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
  - .name: values
    .symbol: values.kd
    .kernarg_segment_size: 40
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 16
    .private_segment_fixed_size: 0
    .wavefront_size: 64
    .sgpr_count: 8
    .vgpr_count: 4
    .max_flat_workgroup_size: 64
    .args:
      - {.offset: 0, .size: 8, .value_kind: global_buffer, .address_space: global}
      - {.offset: 8, .size: 8, .value_kind: by_value}
      - {.offset: 16, .size: 8, .value_kind: by_value}
      - {.offset: 24, .size: 4, .value_kind: dynamic_shared_pointer, .address_space: local, .pointee_align: 4}
      - {.offset: 28, .size: 2, .value_kind: by_value}
      - {.offset: 30, .size: 2, .value_kind: by_value}
      - {.offset: 32, .size: 1, .value_kind: by_value}
      - {.offset: 33, .size: 1, .value_kind: by_value}
      - {.offset: 34, .size: 6, .value_kind: by_value}
.end_amdgpu_metadata

// A kernel that starts with an amd_kernel_code_t, as in code object version 2.
.text
.globl old
.amdgpu_hsa_kernel old
old:
  .amd_kernel_code_t
  .end_amd_kernel_code_t
  s_endpgm

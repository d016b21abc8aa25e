; TARGET gfx942
; A global label with no .type. Its code is a function of its own.
.amdgcn_target "amdgcn-amd-amdhsa--gfx942:xnack-"
.text
.globl k
.p2align 8
.type k,@function
k:
    s_endpgm
.globl other
other:
    global_load_dword v1, v0, s[4:5]
    global_store_dword v0, v1, s[4:5]    ; EXPECT missing-wait error
    s_endpgm
.rodata

.p2align 6
.amdhsa_kernel k
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_kernarg_size 16
  .amdhsa_next_free_vgpr 8
  .amdhsa_next_free_sgpr 32
  .amdhsa_accum_offset 8
.end_amdhsa_kernel

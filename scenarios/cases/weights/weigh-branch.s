; TARGET gfx942
; STRICT
.amdgcn_target "amdgcn-amd-amdhsa--gfx942:xnack-"
.text
.globl k
.p2align 8
.type k,@function
k:
    s_load_dwordx2 s[4:5], s[0:1], 0
    v_mov_b32 v1, 0
    s_waitcnt lgkmcnt(0)
    s_mov_b32 s6, s4
    v_readfirstlane_b32 s4, v1
    s_mov_b32 s4, s6
    s_branch next
next:
    global_store_dword v1, v0, s[4:5] ; EXPECT hazard warning valu-sgpr-vmem
    s_endpgm
.rodata
.p2align 6
.amdhsa_kernel k
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_kernarg_size 8
  .amdhsa_next_free_vgpr 8
  .amdhsa_next_free_sgpr 16
  .amdhsa_accum_offset 8
.end_amdhsa_kernel

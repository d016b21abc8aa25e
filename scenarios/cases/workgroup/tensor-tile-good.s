; TARGET gfx1250 workgroup=32
; The tile has 4 rows of 16 words, each followed by 4 words of padding, so it ends at byte 0x130. The tensor's height is an argument,
; and shares a word of the descriptor with the tile's width.
; ORACLE reasoned
  .globl k
  .p2align 8
  .type k,@function
k:
  s_load_b32 s12, s[0:1], 0
  s_wait_kmcnt 0
  s_mov_b32 s16, 1
  s_mov_b32 s17, 0
  s_mov_b32 s4, 0x6d20000
  s_lshr_b32 s7, s12, 16
  s_or_b32 s7, s7, 0x100000
  s_mov_b32 s8, 4
  tensor_load_to_lds s[16:19], s[4:11]
  v_mov_b32 v1, 0
  ds_load_b32 v2, v1 offset:0x40
  ds_load_b32 v3, v1 offset:0x130
  s_wait_dscnt 0
  global_store_b64 v1, v[2:3], s[0:1]
  s_endpgm
  .rodata
  .p2align 6
  .amdhsa_kernel k
    .amdhsa_user_sgpr_kernarg_segment_ptr 1
    .amdhsa_next_free_vgpr 32
    .amdhsa_next_free_sgpr 32
    .amdhsa_wavefront_size32 1
  .end_amdhsa_kernel

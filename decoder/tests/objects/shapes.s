// Every shape of symbol that hand-written code objects have.
.macro descriptor name, wave32, ordered
  .rodata
  .p2align 6
  .amdhsa_kernel \name
    .amdhsa_next_free_vgpr 8
    .amdhsa_next_free_sgpr 8
    .amdhsa_wavefront_size32 \wave32
    .amdhsa_memory_ordered \ordered
  .end_amdhsa_kernel
.endm

.text
.globl sized, unsized, alias
.type sized, @function
.type unsized, @function
.type alias, @function
.type helper, @function
.type table, @object
.protected alias
.hidden elsewhere
.weak elsewhere

sized:                                // 0x000
  s_getpc_b64 s[0:1]
  s_add_u32 s0, s0, alias@rel32@lo+4
  s_add_u32 s0, s0, elsewhere@rel32@lo+4
  s_endpgm
.size sized, . - sized
  .long 0xbf800000                    // padding
  v_mov_b32 v0, 1                     // 0x01c: no symbol covers this
  s_endpgm

.p2align 8
unsized:                              // 0x100
  s_branch inner
inner:
  s_endpgm
table:                                // 0x108
  .long 0x12345678, 0x9abcdef0
.size table, 8

.p2align 8
helper:                               // 0x200
alias:
  s_setpc_b64 s[30:31]
.size helper, 4

descriptor sized, 0, 1
descriptor unsized, 1, 0

; TARGET gfx942
; Tables are no code, though each of these numbers is also an instruction.
; STRICT
    s_branch over
.float -2.0, 1.0, 1.0, 1.0
over:
    s_endpgm
table:
.float -2.0, 1.0, 1.0, 1.0
.long 0xffffffff

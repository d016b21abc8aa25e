; TARGET gfx1200
; Any SALU read of an SGPR ends a VALU write's hazard for ACO; for LLVM only the read of an exposed one does.
; STRICT
    v_add_nc_u32 v3, s0, v1
    v_add_nc_u32 v3, s2, v1
    v_cmp_gt_i32 s0, v1, v2
    s_mov_b32 s12, s10
    s_wait_alu depctr_va_sdst(0)                                        ; EXPECT needed
    v_cndmask_b32 v10, 0, v4, s0
    v_cmp_gt_i32 s0, v1, v2
    s_mov_b32 s12, s3
    s_wait_alu depctr_va_sdst(0)                                        ; EXPECT redundant
    v_cndmask_b32 v10, 0, v4, s0
    s_endpgm

; TARGET gfx1200
; The fma overwrites what the transcendental reads, so it finishes later, and a count for it covers both.
; ORACLE reasoned
; STRICT
    v_rcp_f32 v6, v7
    v_fma_f32 v7, v1, v2, v3
    v_add_f32 v3, v1, v1
    ds_param_load v7, attr0.x wait_va_vdst:1 wait_vm_vsrc:1
    s_wait_expcnt 0
    s_wait_alu 0x0fff
; It takes over only the registers that it uses itself.
    v_rcp_f64 v[8:9], v[10:11]
    v_mov_b32 v10, 0
    v_mov_b32 v3, 0
    ds_param_load v11, attr0.x wait_va_vdst:1 wait_vm_vsrc:1            ; EXPECT hazard error ldsdir-valu
    s_endpgm

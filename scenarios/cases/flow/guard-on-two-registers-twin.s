; TARGET gfx1030
; The guard is unsigned and the test of the loop is signed, so the loop may run no trip.
    s_cmp_ge_u32 s4, s5
    s_cbranch_scc1 done
    global_load_dword v1, v0, s[0:1]
    s_mov_b32 s6, s4
head:
    s_cmp_gt_i32 s5, s6
    s_cbranch_scc0 use
    s_waitcnt vmcnt(0)
    s_add_i32 s6, s6, 1
    s_branch head
use:
    v_add_f32 v2, v1, v1    ; EXPECT missing-wait
done:
    s_endpgm

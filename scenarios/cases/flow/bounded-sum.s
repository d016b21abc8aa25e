; TARGET gfx90a
; A count from 1 to 255, rounded up to groups of 16, gives at least one group.
    s_cmpk_gt_u32 s4, 0xff
    s_cbranch_scc1 done
    s_cmp_lt_i32 s4, 1
    s_cbranch_scc1 done
    global_load_dword v1, v0, s[0:1]
    s_add_i32 s5, s4, 15
    s_ashr_i32 s5, s5, 4
    s_cmp_gt_i32 s5, 0
    s_cbranch_scc0 use
    s_waitcnt vmcnt(0)
use:
    v_add_f32 v2, v1, v1
done:
    s_endpgm

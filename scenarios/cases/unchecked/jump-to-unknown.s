; TARGET gfx942
; The jump may lead to the code after it.
.amdgcn_target "amdgcn-amd-amdhsa--gfx942:xnack-"
    s_setpc_b64 s[4:5]
case1:
    global_load_dword v1, v0, s[0:1]    ; EXPECT incomplete
    global_store_dword v0, v1, s[0:1]    ; EXPECT missing-wait error
    s_endpgm

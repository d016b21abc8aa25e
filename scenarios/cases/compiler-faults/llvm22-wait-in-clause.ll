; The wait for `lds-branch-vmem` is put after the s_clause, which then covers it and not the last load.
; BREAKS malformed-clause on gfx1010:xnack-
; RUN: llc -mcpu=gfx1010 -mattr=-xnack -mtriple=amdgcn-amd-amdhsa -O2 < %s
; LLVM 22.1.8
; To run it: 2 workgroups of 128, %n = 5, %in[i] = (i + 1) * 0xfedcb7 for 256 words, 21504 zero bytes at %out
@own = internal addrspace(3) global [4096 x i8] undef, align 16
declare i32 @llvm.amdgcn.workgroup.id.x()
declare i32 @llvm.amdgcn.workitem.id.x()
define amdgpu_kernel void @k(ptr addrspace(1) noalias %in, ptr addrspace(1) %out, i32 %n) {
entry:
  %private = alloca [32 x i8], align 16, addrspace(5)
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %first = mul i32 %group, 128
  %id = add i32 %first, %item
  %lds = getelementptr [32 x i8], ptr addrspace(3) @own, i32 %item
  store <8 x i32> zeroinitializer, ptr addrspace(3) %lds, align 16
  store <8 x i32> zeroinitializer, ptr addrspace(5) %private, align 16
  %v1 = and i32 1, 3
  br label %loop2
loop2:
  %v4 = phi i32 [0, %entry], [%v9, %loop2]
  %v5 = and i32 1, 7
  %v6 = getelementptr i32, ptr addrspace(5) %private, i32 %v5
  store i32 1, ptr addrspace(5) %v6, align 4
  %v7 = and i32 1, 7
  %v8 = getelementptr i32, ptr addrspace(3) %lds, i32 %v7
  store i32 1, ptr addrspace(3) %v8, align 4
  %v9 = add i32 %v4, 1
  %v10 = icmp ult i32 %v4, %v1
  br i1 %v10, label %loop2, label %exit3
exit3:
  %v11 = and i32 1, 1
  %v12 = getelementptr <4 x i32>, ptr addrspace(5) %private, i32 %v11
  %v13 = load <4 x i32>, ptr addrspace(5) %v12, align 16
  %v14 = extractelement <4 x i32> %v13, i32 0
  %v15 = extractelement <4 x i32> %v13, i32 1
  %v16 = mul i32 %v14, 3
  %v17 = add i32 %v16, %v15
  %v18 = extractelement <4 x i32> %v13, i32 2
  %v19 = mul i32 %v17, 3
  %v20 = add i32 %v19, %v18
  %v21 = extractelement <4 x i32> %v13, i32 3
  %v22 = mul i32 %v20, 3
  %v23 = add i32 %v22, %v21
  %v24 = add i32 %id, 3328
  %v25 = getelementptr i32, ptr addrspace(1) %out, i32 %v24
  store i32 %v23, ptr addrspace(1) %v25
  ret void
}

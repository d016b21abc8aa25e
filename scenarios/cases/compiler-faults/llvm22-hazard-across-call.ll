; An LDS store, a branch, a call, and a global load in the callee. LLVM looks at each function alone.
; BREAKS lds-branch-vmem on gfx1010:xnack+ wave64
; RUN: llc -mcpu=gfx1010 -mattr=+xnack,+wavefrontsize64 -mtriple=amdgcn-amd-amdhsa -O2 < %s
; LLVM 22.1.8
; To run it: 2 workgroups of 128, %n = 5, %in[i] = (i + 1) * 0xfedcb7 for 256 words, 21504 zero bytes at %out
@own = internal addrspace(3) global [4096 x i8] undef, align 16
define internal fastcc i32 @callee(ptr addrspace(1) %in, i32 %a, i32 %b) noinline {
  %index = and i32 %a, 255
  %p = getelementptr i32, ptr addrspace(1) %in, i32 %index
  %word = load i32, ptr addrspace(1) %p
  %sum = add i32 %word, %b
  ret i32 %sum
}
declare i32 @llvm.amdgcn.workgroup.id.x()
declare i32 @llvm.amdgcn.workitem.id.x()
define amdgpu_kernel void @k(ptr addrspace(1) noalias %in, ptr addrspace(1) %out, i32 %n) {
entry:
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %first = mul i32 %group, 128
  %id = add i32 %first, %item
  %global = getelementptr [32 x i8], ptr addrspace(1) %out, i32 %id
  %lds = getelementptr [32 x i8], ptr addrspace(3) @own, i32 %item
  %start6 = mul i32 %id, 147926525
  %start7 = mul i32 %id, 1161830751
  store <8 x i32> zeroinitializer, ptr addrspace(3) %lds, align 16
  %v1 = icmp ult i32 1, %start6
  br i1 %v1, label %then2, label %else3
then2:
  br label %join4
else3:
  %v5 = call fastcc i32 @callee(ptr addrspace(1) %in, i32 1, i32 1)
  %v6 = and i32 1, 1
  %v7 = getelementptr <4 x i32>, ptr addrspace(3) %lds, i32 %v6
  %v8 = addrspacecast ptr addrspace(3) %v7 to ptr
  %v9 = and i32 1, 1
  %v10 = getelementptr <4 x i32>, ptr addrspace(1) %global, i32 %v9
  %v11 = addrspacecast ptr addrspace(1) %v10 to ptr
  %v12 = and i32 1, 256
  %v13 = icmp ne i32 %v12, 0
  %v14 = select i1 %v13, ptr %v8, ptr %v11
  %v15 = add i32 1, 0
  %v16 = insertelement <4 x i32> poison, i32 %v15, i32 0
  %v17 = add i32 1, 1
  %v18 = insertelement <4 x i32> %v16, i32 %v17, i32 1
  %v19 = add i32 1, 2
  %v20 = insertelement <4 x i32> %v18, i32 %v19, i32 2
  %v21 = add i32 1, 3
  %v22 = insertelement <4 x i32> %v20, i32 %v21, i32 3
  store <4 x i32> %v22, ptr %v14, align 16
  br label %join4
join4:
  %v23 = phi i32 [%start7, %then2], [%v5, %else3]
  %v24 = add i32 %id, 4096
  %v25 = getelementptr i32, ptr addrspace(1) %out, i32 %v24
  store i32 %v23, ptr addrspace(1) %v25
  ret void
}

; machine-sink moves the LDS load out of the loop, past a release fence and a barrier, where it races with the next store.
; BREAKS lds-race on gfx900:xnack-
; RUN: llc -mcpu=gfx900 -mattr=-xnack -mtriple=amdgcn-amd-amdhsa -O2 < %s
; LLVM 22.1.8
; To run it: 2 workgroups of 128, %n = 5, %in[i] = (i + 1) * 0xfedcb7 for 256 words, 21504 zero bytes at %out
@shared = internal addrspace(3) global [512 x i8] undef, align 16
declare i32 @llvm.amdgcn.workgroup.id.x()
declare i32 @llvm.amdgcn.workitem.id.x()
declare void @llvm.amdgcn.s.barrier()
define amdgpu_kernel void @k(ptr addrspace(1) noalias %in, ptr addrspace(1) %out, i32 %n) {
entry:
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %first = mul i32 %group, 128
  %id = add i32 %first, %item
  %v1 = and i32 1, 3
  br label %loop2
loop2:
  %v4 = phi i32 [0, %entry], [%v10, %loop2]
  %v6 = and i32 1, 127
  %v7 = getelementptr i32, ptr addrspace(3) @shared, i32 %item
  %v8 = getelementptr i32, ptr addrspace(3) @shared, i32 %v6
  store i32 1, ptr addrspace(3) %v7
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %v9 = load i32, ptr addrspace(3) %v8
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %v10 = add i32 %v4, 1
  %v11 = icmp ult i32 %v4, %v1
  br i1 %v11, label %loop2, label %exit3
exit3:
  %v13 = getelementptr i32, ptr addrspace(3) @shared, i32 %item
  store i32 1, ptr addrspace(3) %v13
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %v16 = add i32 %id, 5120
  %v17 = getelementptr i32, ptr addrspace(1) %out, i32 %v16
  store i32 %v9, ptr addrspace(1) %v17
  ret void
}

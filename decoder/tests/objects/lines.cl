static int twice(global int *p) { return *p * 2; }

kernel void lines(global int *p) {
  p[1] = twice(p);
}

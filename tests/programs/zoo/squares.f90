program squares
  integer :: i
  logical, allocatable :: seen(:)
  allocate(seen(0:100), source=.false.)
  do i = 0, 999
    seen(mod(i * i, 101)) = .true.
  end do
  print '(i0, a)', count(seen), ' squares'
end program

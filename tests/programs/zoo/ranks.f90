! The buffers are large enough for malloc to map them, which an MPI library watches for.
program ranks
  use mpi
  integer :: rank, round, error
  integer, allocatable :: mine(:), sums(:)
  call mpi_init(error)
  call mpi_comm_rank(mpi_comm_world, rank, error)
  do round = 1, 5
    allocate(mine(100000 * round), sums(100000 * round), source=rank + 1)
    call mpi_allreduce(mine, sums, size(mine), mpi_integer, mpi_sum, mpi_comm_world, error)
    if (rank == 0 .and. round == 5) print '(a, i0)', 'sum ', sum(sums)
    deallocate(mine, sums)
  end do
  call mpi_finalize(error)
end program

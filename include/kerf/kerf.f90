! kerf for Fortran 2018: a thin layer over kerf.h and shards.h, which state each call's contract.
!
! The one rule: dimensions are reversed, and memory is shared. The array a(n1, n2, n3) is the
! model's tensor n3 x n2 x n1, and a(i, j, k) is its element [k-1, j-1, i-1]. Every shape, bound and
! split that this module takes or gives is in Fortran's order, with bounds that start at 1.
!
! Results, states and shards are numbered from 0, as ranks are. Nothing here prints or stops.
module kerf
  use, intrinsic :: iso_c_binding
  implicit none
  private

  public :: kerf_tensor_of, kerf_type_of, kerf_tensor_shape
  public :: kerf_session_create, kerf_session_destroy, kerf_session_rank, kerf_session_size
  public :: kerf_session_agree, kerf_module_load, kerf_module_destroy
  public :: kerf_runner_create, kerf_runner_destroy, kerf_runner_compile, kerf_runner_run
  public :: kerf_runner_load_weights, kerf_runner_set_weight
  public :: kerf_runner_set_input, kerf_runner_set_result, kerf_runner_result
  public :: kerf_runner_shard_input, kerf_runner_input_shards, kerf_runner_set_input_shard
  public :: kerf_runner_shard_result, kerf_runner_result_shards, kerf_runner_set_result_shard
  public :: kerf_runner_bind_state, kerf_runner_state_shards
  public :: kerf_runner_read_state_shard, kerf_runner_write_state_shard

  integer, parameter, public :: kerf_ok = 0, kerf_check_failed = 1, kerf_invalid = 2, &
    kerf_unsupported = 3, kerf_no_memory = 4, kerf_system = 5, kerf_comm = 6, kerf_internal = 7
  integer, parameter, public :: kerf_bool = 0, kerf_i8 = 1, kerf_i16 = 2, kerf_i32 = 3, &
    kerf_i64 = 4, kerf_u8 = 5, kerf_u16 = 6, kerf_u32 = 7, kerf_u64 = 8, kerf_f16 = 9, &
    kerf_bf16 = 10, kerf_f32 = 11, kerf_f64 = 12
  integer, parameter :: max_rank = 12, not_contiguous = -1

  type, public :: kerf_status
    integer :: code = kerf_ok
    character(:), allocatable :: message
  end type

  type, public, bind(c) :: kerf_session
    type(c_ptr) :: handle = c_null_ptr
  end type
  type, public, bind(c) :: kerf_module
    type(c_ptr) :: handle = c_null_ptr
  end type
  type, public, bind(c) :: kerf_runner
    type(c_ptr) :: handle = c_null_ptr
  end type

  ! These two hold the model's order. Make and read them with the functions below.
  type, bind(c) :: c_shape
    integer(c_int) :: rank = 0
    integer(c_int64_t) :: dims(max_rank) = 0
  end type
  type, public, bind(c) :: kerf_type
    integer(c_int) :: dtype = kerf_f32
    type(c_shape) :: shape
  end type
  type, public, bind(c) :: kerf_tensor
    type(kerf_type) :: type
    type(c_ptr) :: data = c_null_ptr
  end type

  ! The section whole(lower(1):upper(1), lower(2):upper(2), ...).
  type, public :: kerf_shard
    integer(c_int64_t), allocatable :: lower(:), upper(:)
    integer :: replica = 0, replica_count = 1
  end type

  type, bind(c) :: c_shard
    integer(c_int64_t) :: start(max_rank)
    type(c_shape) :: shape
    integer(c_int) :: replica, replica_count
  end type
  type, bind(c) :: c_layout
    type(c_ptr) :: name
    type(kerf_type) :: type
    integer(c_int) :: shard_count
    type(c_ptr) :: shards
  end type
  type, bind(c) :: c_session_options
    integer(c_size_t) :: size = 0
    integer(c_int) :: flags = 0, threads = 0
    type(c_ptr) :: transport = c_null_ptr
    real(c_double) :: timeout_seconds = 0
    type(c_funptr) :: notify = c_null_funptr
    type(c_ptr) :: notify_context = c_null_ptr, device = c_null_ptr
  end type
  type, bind(c) :: c_runner_options
    integer(c_size_t) :: size = 0
    integer(c_int) :: flags = 0, max_executables = 0
    type(c_ptr) :: function = c_null_ptr, mesh = c_null_ptr, config = c_null_ptr
    type(c_ptr) :: dump_ir = c_null_ptr
    integer(c_size_t) :: memory_limit = 0
    real(c_double) :: check_tolerance = 0
    type(c_ptr) :: goal = c_null_ptr, cluster = c_null_ptr, precision = c_null_ptr
    type(c_ptr) :: gradient = c_null_ptr
  end type

  ! Describes an array where it lies. It must be contiguous, and have the TARGET attribute.
  interface kerf_tensor_of
    module procedure tensor_of_f32, tensor_of_f64, tensor_of_i8, tensor_of_i16, tensor_of_i32, &
      tensor_of_i64, tensor_of_bool
  end interface

  ! The signatures that several of the C functions share. gfortran 12 drops VALUE from the
  ! second call of a procedure that is declared with one, so each is called just once.
  abstract interface
    subroutine destroying(object) bind(c)
      import
      type(c_ptr), value :: object
    end subroutine
    integer(c_int) function counting(object) bind(c)
      import
      type(c_ptr), value :: object
    end function
    type(c_ptr) function acting(object) bind(c)
      import
      type(c_ptr), value :: object
    end function
    type(c_ptr) function indexing(runner, index) bind(c)
      import
      type(c_ptr), value :: runner
      integer(c_int), value :: index
    end function
    type(c_ptr) function setting(runner, name, tensor) bind(c)
      import
      type(c_ptr), value :: runner
      character(kind=c_char), intent(in) :: name(*)
      type(kerf_tensor), intent(in) :: tensor
    end function
    type(c_ptr) function copying(runner, state, shard, data) bind(c)
      import
      type(c_ptr), value :: runner, data
      integer(c_int), value :: state, shard
    end function
  end interface

contains

  function kerf_type_of(dtype, shape) result(type)
    integer, intent(in) :: dtype, shape(:)
    type(kerf_type) :: type
    type = reversed_type(dtype, int(shape, c_int64_t))
  end function

  ! For c_f_pointer(tensor%data, array, kerf_tensor_shape(tensor)).
  function kerf_tensor_shape(tensor) result(shape)
    type(kerf_tensor), intent(in) :: tensor
    integer(c_int64_t), allocatable :: shape(:)
    shape = tensor%type%shape%dims(tensor%type%shape%rank:1:-1)
  end function

  ! Without `comm` the session has one rank, and never touches MPI. With mpi_f08, give comm%mpi_val.
  subroutine kerf_session_create(session, status, comm, threads, device, transport, timeout_seconds)
    type(kerf_session), intent(out) :: session
    type(kerf_status), intent(out) :: status
    integer, intent(in), optional :: comm, threads
    character(*), intent(in), optional :: device, transport
    real(c_double), intent(in), optional :: timeout_seconds
    interface
      type(c_ptr) function alone(options, session) bind(c, name='kerf_session_create')
        import
        type(c_session_options), intent(in) :: options
        type(c_ptr), intent(out) :: session
      end function
      type(c_ptr) function on(comm, options, session) bind(c, name='kerf_session_create_fortran')
        import
        integer(c_int), value :: comm
        type(c_session_options), intent(in) :: options
        type(c_ptr), intent(out) :: session
      end function
    end interface
    type(c_session_options) :: options
    character(:, c_char), allocatable, target :: kept_device, kept_transport
    options%size = c_sizeof(options)
    if (present(threads)) options%threads = int(threads, c_int)
    if (present(timeout_seconds)) options%timeout_seconds = timeout_seconds
    call keep(device, kept_device, options%device)
    call keep(transport, kept_transport, options%transport)
    if (present(comm)) then
      status = taken(on(int(comm, c_int), options, session%handle))
    else
      status = taken(alone(options, session%handle))
    end if
  end subroutine

  subroutine kerf_session_destroy(session)
    type(kerf_session), intent(inout) :: session
    procedure(destroying), bind(c, name='kerf_session_destroy') :: destroy_session
    call destroy_session(session%handle)
    session%handle = c_null_ptr
  end subroutine

  integer function kerf_session_rank(session)
    type(kerf_session), intent(in) :: session
    procedure(counting), bind(c, name='kerf_session_rank') :: rank_of
    kerf_session_rank = rank_of(session%handle)
  end function

  integer function kerf_session_size(session)
    type(kerf_session), intent(in) :: session
    procedure(counting), bind(c, name='kerf_session_size') :: size_of
    kerf_session_size = size_of(session%handle)
  end function

  subroutine kerf_session_agree(session, status)
    type(kerf_session), intent(in) :: session
    type(kerf_status), intent(inout) :: status
    interface
      type(c_ptr) function agree(session, status) bind(c, name='kerf_session_agree')
        import
        type(c_ptr), value :: session, status
      end function
    end interface
    if (.not. allocated(status%message)) status%message = ''
    ! A new error gets this prefix again.
    if (index(status%message, 'error: ') == 1) status%message = status%message(8:)
    status = taken(agree(session%handle, new_error(status%code, status%message)))
  end subroutine

  subroutine kerf_module_load(session, path, model, status)
    type(kerf_session), intent(in) :: session
    character(*), intent(in) :: path
    type(kerf_module), intent(out) :: model
    type(kerf_status), intent(out) :: status
    interface
      type(c_ptr) function load(session, path, model) bind(c, name='kerf_module_load')
        import
        type(c_ptr), value :: session
        character(kind=c_char), intent(in) :: path(*)
        type(c_ptr), intent(out) :: model
      end function
    end interface
    status = taken(load(session%handle, c_text(path), model%handle))
  end subroutine

  subroutine kerf_module_destroy(model)
    type(kerf_module), intent(inout) :: model
    procedure(destroying), bind(c, name='kerf_module_destroy') :: destroy_module
    call destroy_module(model%handle)
    model%handle = c_null_ptr
  end subroutine

  subroutine kerf_runner_create(model, runner, status, function, mesh, config, precision, &
                                memory_limit, gradient)
    type(kerf_module), intent(in) :: model
    type(kerf_runner), intent(out) :: runner
    type(kerf_status), intent(out) :: status
    character(*), intent(in), optional :: function, mesh, config, precision, gradient
    integer(c_size_t), intent(in), optional :: memory_limit
    interface
      type(c_ptr) function create(model, options, runner) bind(c, name='kerf_runner_create')
        import
        type(c_ptr), value :: model
        type(c_runner_options), intent(in) :: options
        type(c_ptr), intent(out) :: runner
      end function
    end interface
    type(c_runner_options) :: options
    character(:, c_char), allocatable, target :: kept_function, kept_mesh, kept_config
    character(:, c_char), allocatable, target :: kept_precision, kept_gradient
    options%size = c_sizeof(options)
    if (present(memory_limit)) options%memory_limit = memory_limit
    call keep(function, kept_function, options%function)
    call keep(mesh, kept_mesh, options%mesh)
    call keep(precision, kept_precision, options%precision)
    call keep(gradient, kept_gradient, options%gradient)
    call keep(config, kept_config, options%config)
    status = taken(create(model%handle, options, runner%handle))
  end subroutine

  subroutine kerf_runner_destroy(runner)
    type(kerf_runner), intent(inout) :: runner
    procedure(destroying), bind(c, name='kerf_runner_destroy') :: destroy_runner
    call destroy_runner(runner%handle)
    runner%handle = c_null_ptr
  end subroutine

  subroutine kerf_runner_compile(runner, status)
    type(kerf_runner), intent(in) :: runner
    type(kerf_status), intent(out) :: status
    procedure(acting), bind(c, name='kerf_runner_compile') :: compile
    status = taken(compile(runner%handle))
  end subroutine

  subroutine kerf_runner_run(runner, status)
    type(kerf_runner), intent(in) :: runner
    type(kerf_status), intent(out) :: status
    procedure(acting), bind(c, name='kerf_runner_run') :: run
    status = taken(run(runner%handle))
  end subroutine

  subroutine kerf_runner_load_weights(runner, path, status, name)
    type(kerf_runner), intent(in) :: runner
    character(*), intent(in) :: path
    type(kerf_status), intent(out) :: status
    character(*), intent(in), optional :: name
    interface
      type(c_ptr) function load(runner, path, name) bind(c, name='kerf_runner_load_weights')
        import
        type(c_ptr), value :: runner, name
        character(kind=c_char), intent(in) :: path(*)
      end function
    end interface
    character(:, c_char), allocatable, target :: kept_name
    type(c_ptr) :: name_pointer
    call keep(name, kept_name, name_pointer)
    status = taken(load(runner%handle, c_text(path), name_pointer))
  end subroutine

  subroutine kerf_runner_set_weight(runner, name, tensor, status)
    type(kerf_runner), intent(in) :: runner
    character(*), intent(in) :: name
    type(kerf_tensor), intent(in) :: tensor
    type(kerf_status), intent(out) :: status
    procedure(setting), bind(c, name='kerf_runner_set_weight') :: set_weight
    status = explained(set_weight(runner%handle, c_text(name), tensor), tensor)
  end subroutine

  subroutine kerf_runner_set_input(runner, name, tensor, status)
    type(kerf_runner), intent(in) :: runner
    character(*), intent(in) :: name
    type(kerf_tensor), intent(in) :: tensor
    type(kerf_status), intent(out) :: status
    procedure(setting), bind(c, name='kerf_runner_set_input') :: set_input
    status = explained(set_input(runner%handle, c_text(name), tensor), tensor)
  end subroutine

  subroutine kerf_runner_set_result(runner, index, tensor, status)
    type(kerf_runner), intent(in) :: runner
    integer, intent(in) :: index
    type(kerf_tensor), intent(in) :: tensor
    type(kerf_status), intent(out) :: status
    interface
      type(c_ptr) function set(runner, index, tensor) bind(c, name='kerf_runner_set_result')
        import
        type(c_ptr), value :: runner
        integer(c_int), value :: index
        type(kerf_tensor), intent(in) :: tensor
      end function
    end interface
    status = explained(set(runner%handle, int(index, c_int), tensor), tensor)
  end subroutine

  ! The whole result, or one of this rank's shards. Its data is null if there is none here.
  function kerf_runner_result(runner, index, shard) result(tensor)
    type(kerf_runner), intent(in) :: runner
    integer, intent(in) :: index
    integer, intent(in), optional :: shard
    type(kerf_tensor) :: tensor
    procedure(indexing), bind(c, name='kerf_runner_result') :: whole_result
    interface
      type(c_ptr) function part(runner, index, shard) bind(c, name='kerf_runner_result_shard')
        import
        type(c_ptr), value :: runner
        integer(c_int), value :: index, shard
      end function
    end interface
    type(c_ptr) :: found
    type(kerf_tensor), pointer :: held
    if (present(shard)) then
      found = part(runner%handle, int(index, c_int), int(shard, c_int))
    else
      found = whole_result(runner%handle, int(index, c_int))
    end if
    tensor = kerf_tensor()
    if (.not. c_associated(found)) return
    call c_f_pointer(found, held)
    tensor = held
  end function

  ! 'null,data' splits the second of two dimensions. Those left out at the start are whole.
  subroutine kerf_runner_shard_input(runner, name, status, type, split)
    type(kerf_runner), intent(in) :: runner
    character(*), intent(in) :: name
    type(kerf_status), intent(out) :: status
    type(kerf_type), intent(in), optional :: type
    character(*), intent(in), optional :: split
    interface
      type(c_ptr) function shard(runner, name, type, split) bind(c, name='kerf_runner_shard_input')
        import
        type(c_ptr), value :: runner, split
        character(kind=c_char), intent(in) :: name(*)
        type(kerf_type), intent(in), optional :: type
      end function
    end interface
    character(:, c_char), allocatable, target :: kept_split
    type(c_ptr) :: split_pointer
    split_pointer = c_null_ptr
    if (present(split)) call keep(reversed_split(split), kept_split, split_pointer)
    status = taken(shard(runner%handle, c_text(name), type, split_pointer))
  end subroutine

  subroutine kerf_runner_shard_result(runner, index, status, split)
    type(kerf_runner), intent(in) :: runner
    integer, intent(in) :: index
    type(kerf_status), intent(out) :: status
    character(*), intent(in), optional :: split
    interface
      type(c_ptr) function shard(runner, index, split) bind(c, name='kerf_runner_shard_result')
        import
        type(c_ptr), value :: runner, split
        integer(c_int), value :: index
      end function
    end interface
    character(:, c_char), allocatable, target :: kept_split
    type(c_ptr) :: split_pointer
    split_pointer = c_null_ptr
    if (present(split)) call keep(reversed_split(split), kept_split, split_pointer)
    status = taken(shard(runner%handle, int(index, c_int), split_pointer))
  end subroutine

  ! These three list this rank's shards, after a compile. The first of the list is shard 0.
  function kerf_runner_input_shards(runner, name) result(shards)
    type(kerf_runner), intent(in) :: runner
    character(*), intent(in) :: name
    type(kerf_shard), allocatable :: shards(:)
    interface
      type(c_ptr) function layout(runner, name) bind(c, name='kerf_runner_input_layout')
        import
        type(c_ptr), value :: runner
        character(kind=c_char), intent(in) :: name(*)
      end function
    end interface
    call list_shards(layout(runner%handle, c_text(name)), shards)
  end function

  function kerf_runner_result_shards(runner, index) result(shards)
    type(kerf_runner), intent(in) :: runner
    integer, intent(in) :: index
    type(kerf_shard), allocatable :: shards(:)
    procedure(indexing), bind(c, name='kerf_runner_result_layout') :: result_layout
    call list_shards(result_layout(runner%handle, int(index, c_int)), shards)
  end function

  function kerf_runner_state_shards(runner, state) result(shards)
    type(kerf_runner), intent(in) :: runner
    integer, intent(in) :: state
    type(kerf_shard), allocatable :: shards(:)
    call list_shards(state_layout(runner, state), shards)
  end function

  subroutine kerf_runner_set_input_shard(runner, name, shard, tensor, status)
    type(kerf_runner), intent(in) :: runner
    character(*), intent(in) :: name
    integer, intent(in) :: shard
    type(kerf_tensor), intent(in) :: tensor
    type(kerf_status), intent(out) :: status
    interface
      type(c_ptr) function set(runner, name, shard, tensor) &
          bind(c, name='kerf_runner_set_input_shard')
        import
        type(c_ptr), value :: runner
        character(kind=c_char), intent(in) :: name(*)
        integer(c_int), value :: shard
        type(kerf_tensor), intent(in) :: tensor
      end function
    end interface
    status = explained(set(runner%handle, c_text(name), int(shard, c_int), tensor), tensor)
  end subroutine

  subroutine kerf_runner_set_result_shard(runner, index, shard, tensor, status)
    type(kerf_runner), intent(in) :: runner
    integer, intent(in) :: index, shard
    type(kerf_tensor), intent(in) :: tensor
    type(kerf_status), intent(out) :: status
    interface
      type(c_ptr) function set(runner, index, shard, tensor) &
          bind(c, name='kerf_runner_set_result_shard')
        import
        type(c_ptr), value :: runner
        integer(c_int), value :: index, shard
        type(kerf_tensor), intent(in) :: tensor
      end function
    end interface
    status = explained(set(runner%handle, int(index, c_int), int(shard, c_int), tensor), tensor)
  end subroutine

  subroutine kerf_runner_bind_state(runner, name, index, status)
    type(kerf_runner), intent(in) :: runner
    character(*), intent(in) :: name
    integer, intent(in) :: index
    type(kerf_status), intent(out) :: status
    interface
      type(c_ptr) function bind_to(runner, name, index) bind(c, name='kerf_runner_bind_state')
        import
        type(c_ptr), value :: runner
        character(kind=c_char), intent(in) :: name(*)
        integer(c_int), value :: index
      end function
    end interface
    status = taken(bind_to(runner%handle, c_text(name), int(index, c_int)))
  end subroutine

  subroutine kerf_runner_read_state_shard(runner, state, shard, tensor, status)
    type(kerf_runner), intent(in) :: runner
    integer, intent(in) :: state, shard
    type(kerf_tensor), intent(in) :: tensor
    type(kerf_status), intent(out) :: status
    procedure(copying), bind(c, name='kerf_runner_read_state_shard') :: read_shard
    status = fit_of(runner, state, shard, tensor)
    if (status%code /= kerf_ok) return
    status = taken(read_shard(runner%handle, int(state, c_int), int(shard, c_int), tensor%data))
  end subroutine

  subroutine kerf_runner_write_state_shard(runner, state, shard, tensor, status)
    type(kerf_runner), intent(in) :: runner
    integer, intent(in) :: state, shard
    type(kerf_tensor), intent(in) :: tensor
    type(kerf_status), intent(out) :: status
    procedure(copying), bind(c, name='kerf_runner_write_state_shard') :: write_shard
    status = fit_of(runner, state, shard, tensor)
    if (status%code /= kerf_ok) return
    status = taken(write_shard(runner%handle, int(state, c_int), int(shard, c_int), tensor%data))
  end subroutine

  type(c_ptr) function state_layout(runner, state)
    type(kerf_runner), intent(in) :: runner
    integer, intent(in) :: state
    procedure(indexing), bind(c, name='kerf_runner_state_layout') :: layout_of_state
    state_layout = layout_of_state(runner%handle, int(state, c_int))
  end function

  ! The C functions take bare memory. They refuse a shard that does not exist.
  function fit_of(runner, state, shard, tensor) result(status)
    type(kerf_runner), intent(in) :: runner
    integer, intent(in) :: state, shard
    type(kerf_tensor), intent(in) :: tensor
    type(kerf_status) :: status
    type(kerf_shard), allocatable :: shards(:)
    type(c_layout), pointer :: layout
    status = kerf_status()
    call list_shards(state_layout(runner, state), shards)
    if (shard < 0 .or. shard >= size(shards)) return
    call c_f_pointer(state_layout(runner, state), layout)
    associate (box => shards(shard + 1))
      if (tensor%type%dtype == layout%type%dtype .and. &
          tensor%type%shape%rank == size(box%lower)) then
        if (all(kerf_tensor_shape(tensor) == box%upper - box%lower + 1)) return
      end if
    end associate
    status = explained(new_error(kerf_invalid, "the array's type or shape is not the shard's"), &
                       tensor)
  end function

  subroutine list_shards(found, shards)
    type(c_ptr), intent(in) :: found
    type(kerf_shard), allocatable, intent(out) :: shards(:)
    type(c_layout), pointer :: layout
    type(c_ptr), pointer :: list(:)
    type(c_shard), pointer :: shard
    integer :: i, count
    if (.not. c_associated(found)) then
      allocate (shards(0))
      return
    end if
    call c_f_pointer(found, layout)
    count = layout%shard_count
    allocate (shards(count))
    if (count > 0) call c_f_pointer(layout%shards, list, [count])
    do i = 1, count
      call c_f_pointer(list(i), shard)
      shards(i)%lower = shard%start(shard%shape%rank:1:-1) + 1
      shards(i)%upper = shards(i)%lower + shard%shape%dims(shard%shape%rank:1:-1) - 1
      shards(i)%replica = shard%replica
      shards(i)%replica_count = shard%replica_count
    end do
  end subroutine

  recursive function reversed_split(split) result(reversed)
    character(*), intent(in) :: split
    character(:), allocatable :: reversed
    integer :: comma
    comma = index(split, ',')
    reversed = trim(split)
    if (comma > 0) reversed = reversed_split(split(comma + 1:))//','//split(:comma - 1)
  end function

  ! A rank past the limit is kept, so that the library refuses it.
  function reversed_type(dtype, shape) result(type)
    integer, intent(in) :: dtype
    integer(c_int64_t), intent(in) :: shape(:)
    type(kerf_type) :: type
    type%dtype = int(dtype, c_int)
    type%shape%rank = int(size(shape), c_int)
    if (size(shape) <= max_rank) type%shape%dims(:size(shape)) = shape(size(shape):1:-1)
  end function

  function described(dtype, array) result(tensor)
    integer, intent(in) :: dtype
    type(*), target :: array(..)
    type(kerf_tensor) :: tensor
    tensor%type = reversed_type(dtype, shape(array, c_int64_t))
    if (size(array, kind=c_int64_t) == 0) return
    if (is_contiguous(array)) then
      tensor%data = c_loc(array)
    else
      tensor%type%dtype = not_contiguous
    end if
  end function

  type(kerf_tensor) function tensor_of_f32(array)
    real(c_float), target :: array(..)
    tensor_of_f32 = described(kerf_f32, array)
  end function

  type(kerf_tensor) function tensor_of_f64(array)
    real(c_double), target :: array(..)
    tensor_of_f64 = described(kerf_f64, array)
  end function

  type(kerf_tensor) function tensor_of_i8(array)
    integer(c_int8_t), target :: array(..)
    tensor_of_i8 = described(kerf_i8, array)
  end function

  type(kerf_tensor) function tensor_of_i16(array)
    integer(c_int16_t), target :: array(..)
    tensor_of_i16 = described(kerf_i16, array)
  end function

  type(kerf_tensor) function tensor_of_i32(array)
    integer(c_int32_t), target :: array(..)
    tensor_of_i32 = described(kerf_i32, array)
  end function

  type(kerf_tensor) function tensor_of_i64(array)
    integer(c_int64_t), target :: array(..)
    tensor_of_i64 = described(kerf_i64, array)
  end function

  type(kerf_tensor) function tensor_of_bool(array)
    logical(c_bool), target :: array(..)
    tensor_of_bool = described(kerf_bool, array)
  end function

  function c_text(text)
    character(*), intent(in) :: text
    character(len_trim(text) + 1, c_char) :: c_text
    c_text = trim(text)//c_null_char
  end function

  subroutine keep(text, kept, pointer)
    character(*), intent(in), optional :: text
    character(:, c_char), allocatable, target, intent(inout) :: kept
    type(c_ptr), intent(out) :: pointer
    pointer = c_null_ptr
    if (.not. present(text)) return
    kept = c_text(text)
    pointer = c_loc(kept)
  end subroutine

  type(c_ptr) function new_error(code, message)
    integer, intent(in) :: code
    character(*), intent(in) :: message
    interface
      type(c_ptr) function status_new(code, message) bind(c, name='kerf_status_new')
        import
        integer(c_int), value :: code
        character(kind=c_char), intent(in) :: message(*)
      end function
    end interface
    new_error = status_new(int(code, c_int), c_text(message))
  end function

  ! Copies an error of the library's, and frees it.
  function taken(error) result(status)
    type(c_ptr), intent(in) :: error
    type(kerf_status) :: status
    procedure(counting), bind(c, name='kerf_status_code') :: code_of
    procedure(acting), bind(c, name='kerf_status_message') :: message_of
    procedure(destroying), bind(c, name='kerf_status_free') :: free_error
    interface
      integer(c_size_t) function strlen(text) bind(c)
        import
        type(c_ptr), value :: text
      end function
    end interface
    character(kind=c_char), pointer :: text(:)
    type(c_ptr) :: message
    if (.not. c_associated(error)) return
    message = message_of(error)
    call c_f_pointer(message, text, [strlen(message)])
    allocate (character(size(text)) :: status%message)
    status%message = transfer(text, status%message)
    status%code = code_of(error)
    call free_error(error)
  end function

  ! The library refuses a strided array for its type alone, which would say too little.
  function explained(error, tensor) result(status)
    type(c_ptr), intent(in) :: error
    type(kerf_tensor), intent(in) :: tensor
    type(kerf_status) :: status
    status = taken(error)
    if (status%code == kerf_ok .or. tensor%type%dtype /= not_contiguous) return
    status%message = status%message//', since the array is not contiguous'
  end function

end module

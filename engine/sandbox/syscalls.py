"""System call numbers, as `name:x86-64:aarch64`. A blank means that the processor has no such call."""

_COLUMNS = {"x86_64": 1, "aarch64": 2}

# Which files these may touch is up to Landlock or bubblewrap.
FILES = """
    read:0:63 write:1:64 close:3:57 lseek:8:62 pread64:17:67 pwrite64:18:68 readv:19:65 writev:20:66
    preadv:295:69 pwritev:296:70 preadv2:327:286 pwritev2:328:287 sendfile:40:71 copy_file_range:326:285
    dup:32:23 dup2:33: dup3:292:24 pipe:22: pipe2:293:59 close_range:436:436 stat:4: fstat:5:80 lstat:6:
    newfstatat:262:79 statx:332:291 statfs:137:43 fstatfs:138:44 access:21: faccessat:269:48
    faccessat2:439:439 readlink:89: readlinkat:267:78 getdents:78: getdents64:217:61 getcwd:79:17
    chdir:80:49 fchdir:81:50 creat:85: mkdir:83: mkdirat:258:34 rmdir:84: rename:82: renameat:264:38
    renameat2:316:276 link:86: linkat:265:37 unlink:87: unlinkat:263:35 symlink:88: symlinkat:266:36
    ftruncate:77:46 fsync:74:82 fdatasync:75:83 flock:73:32 fadvise64:221:223 umask:95:166
"""
MEMORY = """
    brk:12:214 mmap:9:222 mprotect:10:226 munmap:11:215 mremap:25:216 msync:26:227 madvise:28:233
    mincore:27:232 membarrier:324:283
"""
WAITING = """
    poll:7: ppoll:271:73 select:23: pselect6:270:72 epoll_create:213: epoll_create1:291:20 epoll_ctl:233:21
    epoll_wait:232: epoll_pwait:281:22 epoll_pwait2:441:441 eventfd:284: eventfd2:290:19 futex:202:98
    nanosleep:35:101 clock_nanosleep:230:115 pause:34: sched_yield:24:124 restart_syscall:219:128
    wait4:61:260 sendto:44:206 recvfrom:45:207 sendmsg:46:211 recvmsg:47:212 shutdown:48:210
    getsockname:51:204 getpeername:52:205 getsockopt:55:209
"""
ITSELF = """
    exit:60:93 exit_group:231:94 rt_sigaction:13:134 rt_sigprocmask:14:135 rt_sigreturn:15:139
    rt_sigpending:127:136 rt_sigtimedwait:128:137 rt_sigsuspend:130:133 sigaltstack:131:132 alarm:37:
    getitimer:36:102 setitimer:38:103 set_tid_address:218:96 set_robust_list:273:99 rseq:334:293
    getpid:39:172 getppid:110:173 gettid:186:178 getuid:102:174 geteuid:107:175 getgid:104:176
    getegid:108:177 getresuid:118:148 getresgid:120:150 getgroups:115:158 getpgrp:111: getrlimit:97:163
    setrlimit:160:164 getrusage:98:165 times:100:153 sched_getaffinity:204:123 sched_getparam:143:121
    sched_getscheduler:145:120 getcpu:309:168 uname:63:160 sysinfo:99:179 time:201: gettimeofday:96:169
    clock_gettime:228:113 clock_getres:229:114 getrandom:318:278
"""
# Landlock does not govern these.
METADATA = """
    chmod:90: fchmod:91:52 fchmodat:268:53 utime:132: utimes:235: utimensat:280:88
"""
XATTRS = """
    getxattr:191:8 lgetxattr:192:9 fgetxattr:193:10 listxattr:194:11 llistxattr:195:12 flistxattr:196:13
"""
# Allowed or not according to their arguments.
GUARDED = """
    open:2: openat:257:56 truncate:76:45 clone:56:220 clone3:435:435 kill:62:129 tgkill:234:131
    prlimit64:302:261 socketpair:53:199 ioctl:16:29 fcntl:72:25
"""


def numbers(group: str, machine: str) -> dict[str, int]:
    rows = (entry.split(":") for entry in group.split())
    return {row[0]: int(row[_COLUMNS[machine]]) for row in rows if row[_COLUMNS[machine]]}

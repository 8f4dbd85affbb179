# Opens a pseudo-terminal and relays it. The protocol is described in terminal.rs.
use strict;
my ($UNLOCK, $NUMBER, $RESIZE) = (0x40045431, 0x80045430, 0x5414);
my ($READ_WRITE_NO_CTTY, $NONBLOCK) = (0x102, 0x800);
my $number = pack 'i', 0;
sysopen my $master, '/dev/ptmx', $READ_WRITE_NO_CTTY | $NONBLOCK or die "/dev/ptmx: $!\n";
ioctl $master, $UNLOCK, $number and ioctl $master, $NUMBER, $number or die "/dev/ptmx: $!\n";
my $device = '/dev/pts/' . unpack 'i', $number;
sysopen my $slave, $device, $READ_WRITE_NO_CTTY or die "$device: $!\n";
binmode STDIN;
binmode STDOUT;
$| = 1;
print "\nwarpscope terminal $device\n";

sub deliver {
    for (1 .. 64) {
        sysread $master, my $data, 16384 or return;
        print 'o', unpack('H*', $data), "\n";
    }
}

my ($orders, $typed) = ('', '');
while (1) {
    my ($readable, $writable) = ('', '');
    vec($readable, $_, 1) = 1 for 0, fileno $master;
    vec($writable, fileno $master, 1) = 1 if length $typed;
    next if select($readable, $writable, undef, undef) < 0;
    deliver();
    substr $typed, 0, syswrite($master, $typed) || 0, '' if length $typed;
    next unless vec $readable, 0, 1;
    sysread STDIN, $orders, 65536, length $orders or exit;
    while ($orders =~ s/^(.)(.*)\n//) {
        my ($order, $data) = ($1, pack 'H*', $2);
        $typed .= $data if $order eq 'i';
        ioctl $master, $RESIZE, $data if $order eq 'r';
        deliver(), print "d\n" if $order eq 'd';
    }
}
